import { z } from "zod";
import { attachmentKinds } from "../turn/message.ts";
import { tiers } from "./words.ts";

/** Facts and plans are written into receipts, so they hold names from the configuration and nothing from a request. */
export const standingSchema = z.object({
  labels: z.array(z.string()),
  label: z.string(),
  cell: z.object({
    tier: z.enum(tiers),
    region: z.string().nullable(),
    clearance: z.string(),
    /** Why a `full` cell stood as `sovereign`. */
    loweredBy: z.enum(["cut_off", "forwarder"]).optional(),
  }),
  workspace: z.object({ tier: z.enum(tiers), pin: z.array(z.string()).nullable() }),
  /** Null when the asker is no member. */
  askerClearance: z.string().nullable(),
});

const purpose = z.enum(["chat", "embedding"]);

const attachments = z.array(z.enum(attachmentKinds));

export const routeSchema = z.enum(["local", "relay"]);

const modelFacts = z.object({
  name: z.string(),
  purpose,
  /** False where the purpose is guessed from a name, so that a caller who names the model is believed. */
  purposeKnown: z.boolean(),
  accepts: attachments,
  route: routeSchema,
  region: z.string().nullable(),
  clearance: z.string(),
  enabled: z.boolean(),
});

export const routeFactsSchema = standingSchema.extend({
  relayUpTo: z.string().nullable(),
  relayAttachments: attachments,
  /** A model's name, `auto`, or null for a name that the cell does not know. */
  wanted: z.string().nullable(),
  purpose,
  needs: attachments,
  degrade: z.boolean(),
  models: z.array(modelFacts),
});

export const refusalSchema = z.enum([
  "not_member",
  "cell_off",
  "workspace_off",
  "above_cell_clearance",
  "above_asker_clearance",
  "cell_outside_pin",
  "unknown_model",
  "wrong_purpose",
  "attachment_not_accepted",
  "no_model",
  "attachment_not_relayed",
  "not_enabled",
  "cell_sovereign",
  "workspace_sovereign",
  "above_relay_limit",
  "above_provider_clearance",
  "provider_outside_pin",
  "after_local",
  "degrade_declined",
]);

const candidate = z.object({ model: z.string(), route: routeSchema, degraded: z.boolean() });

const passedOver = z.array(z.object({ model: z.string(), reason: refusalSchema }));

export const planSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("routed"), candidates: z.array(candidate), passedOver }),
  z.object({ kind: z.literal("refused"), reason: refusalSchema, passedOver }),
]);

export type Standing = z.output<typeof standingSchema>;
export type ModelFacts = z.output<typeof modelFacts>;
export type RouteFacts = z.output<typeof routeFactsSchema>;
export type Refusal = z.output<typeof refusalSchema>;
export type Candidate = z.output<typeof candidate>;
export type Plan = z.output<typeof planSchema>;
