import { z } from "zod";
import { attachmentKinds } from "../turn/message.ts";
import { tiers } from "./words.ts";

/** Facts and plans are written into receipts, so they hold names from the configuration and nothing from a request. */
export const standingSchema = z.object({
  labels: z.array(z.string()),
  label: z.string(),
  cell: z.object({ tier: z.enum(tiers), region: z.string().nullable(), clearance: z.string() }),
  workspace: z.object({ tier: z.enum(tiers), pin: z.array(z.string()).nullable() }),
  /** Null when the asker is no member. */
  askerClearance: z.string().nullable(),
});

const purpose = z.enum(["chat", "embedding"]);

const modelFacts = z.object({ name: z.string(), purpose, accepts: z.array(z.enum(attachmentKinds)) });

export const routeFactsSchema = standingSchema.extend({
  /** A model's name, `auto`, or null for a name that the cell does not know. */
  wanted: z.string().nullable(),
  purpose,
  needs: z.array(z.enum(attachmentKinds)),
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
]);

const candidate = z.object({ model: z.string(), route: z.enum(["local", "relay"]), degraded: z.boolean() });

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
