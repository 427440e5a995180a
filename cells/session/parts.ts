import { z } from "zod";
import { decisionKinds } from "../tools/decision.ts";
import { modes, rulingSchema } from "../tools/gate.ts";
import { attachmentKinds } from "../turn/message.ts";
import type { Departure } from "./departures.ts";

const resultStatuses = [
  "success",
  "partial",
  "decision_required",
  "capability_missing",
  "validation_failure",
  "execution_failure",
] as const;

const step = z.object({ title: z.string(), tool: z.string().optional() });

export const planSchema = z.object({ goal: z.string(), steps: z.array(step) });

/** A message's parts are only ever added to, and only the last can grow. */
export const partSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("thinking"), text: z.string(), signature: z.string().optional() }),
  z.object({
    type: z.literal("attachment"),
    kind: z.enum(attachmentKinds),
    name: z.string(),
    url: z.string().optional(),
  }),
  z.object({ type: z.literal("file"), name: z.string(), text: z.string(), peer: z.boolean().optional() }),
  z.object({ type: z.literal("tool_call"), id: z.string(), name: z.string(), arguments: z.string() }),
  z.object({
    type: z.literal("tool_result"),
    callId: z.string(),
    status: z.enum(resultStatuses),
    ...rulingSchema.shape,
    text: z.string(),
    untrusted: z.boolean().describe("The text came from a tool or a document, and not from the cell or a person."),
    changed: z.boolean().describe("A tool that does more than read has run, or may have."),
  }),
  z.object({ type: z.literal("approval"), callId: z.string(), decision: z.string(), kind: z.enum(decisionKinds) }),
  z.object({
    type: z.literal("citation"),
    document: z.string(),
    passage: z.int(),
    page: z.int().optional(),
    marker: z.int().describe("The number that the model was shown, as in [1]."),
    basis: z
      .enum(["marker", "wording", "rank"])
      .describe("The model cited it, the answer shares its words, or it was the best match."),
    text: z.string(),
  }),
  z.object({ type: z.literal("draft"), title: z.string(), text: z.string() }),
  planSchema.extend({ type: z.literal("plan") }),
  z.object({ type: z.literal("notice"), code: z.string(), message: z.string(), recovery: z.string() }),
  z
    .object({ type: z.literal("withheld") })
    .describe("Stands for a message made from something that the reader may no longer read."),
]);

export const messageSchema = z.object({
  id: z.string(),
  role: z.enum(["user", "assistant"]),
  parts: z.array(partSchema),
  status: z.enum(["running", "waiting", "completed", "exhausted", "cancelled", "interrupted", "failed"]),
  mode: z.enum(modes),
  label: z.string(),
  model: z.string().nullable().describe("The model that really answered last."),
  provider: z.string().nullable(),
  route: z.enum(["local", "relay"]).nullable(),
  degraded: z.boolean(),
  confidence: z.number().optional().describe("From 0 to 1, where a cascade chose the last answer."),
  partial: z.boolean().optional().describe("No model of the cascade was confident, and this is the best answer."),
  receipt: z.string().nullable().describe("The last of `receipts`."),
  receipts: z.array(z.string()).describe("One for each stretch of work between waits and restarts."),
  audited: z.boolean().optional().describe("Its client keeps a journal of its steps."),
  conducted: z
    .enum(["accepted", "answered", "asked"])
    .optional()
    .describe("What was done with a device's partial answer."),
  rating: z.enum(["up", "down"]).nullable(),
  createdAtMs: z.int(),
});

export type SessionPart = z.output<typeof partSchema>;
export type PartOf<Type> = Extract<SessionPart, { type: Type }>;
export type ShownMessage = z.output<typeof messageSchema>;

export type SessionMessage = ShownMessage & {
  /** Its place in the session, from 0. */
  seq: number;
  /** Each time that uncommitted parts may have been lost, how many were kept. */
  rewinds: number[];
  departures?: Departure[] | undefined;
};

export function textOf({ parts }: Pick<SessionMessage, "parts">): string {
  return parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}
