import { z } from "zod";
import { answeringModelField, jsonSchemaField, turnInfoSchema } from "../fields.ts";
import { errorSchema } from "../notices.ts";

const block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string(), citations: z.null() }),
  z.object({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  z.object({
    type: z.literal("tool_use"),
    id: z.string(),
    name: z.string(),
    input: jsonSchemaField,
    caller: z.object({ type: z.literal("direct") }),
  }),
]);

const stop = z.object({
  stop_reason: z.enum(["end_turn", "max_tokens", "stop_sequence", "tool_use", "refusal"]).nullable(),
  stop_sequence: z.string().nullable(),
  stop_details: z.null(),
});

const usage = z.object({
  input_tokens: z.int().describe("Without those read from a cache."),
  cache_creation_input_tokens: z.int(),
  cache_read_input_tokens: z.int(),
  output_tokens: z.int(),
});

export const messageSchema = z.object({
  id: z.string(),
  type: z.literal("message"),
  role: z.literal("assistant"),
  model: answeringModelField,
  content: z.array(block),
  ...stop.shape,
  usage,
  cloister: turnInfoSchema,
});

export const anthropicErrorSchema = errorSchema.extend({ type: z.literal("error") });

const delta = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text_delta"), text: z.string() }),
  z.object({ type: z.literal("thinking_delta"), thinking: z.string() }),
  z.object({ type: z.literal("signature_delta"), signature: z.string() }),
  z.object({ type: z.literal("input_json_delta"), partial_json: z.string() }),
]);

export const messageEventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("message_start"), message: messageSchema }),
  z.object({ type: z.literal("content_block_start"), index: z.int(), content_block: block }),
  z.object({ type: z.literal("content_block_delta"), index: z.int(), delta }),
  z.object({ type: z.literal("content_block_stop"), index: z.int() }),
  z.object({ type: z.literal("message_delta"), delta: stop, usage }),
  z.object({ type: z.literal("message_stop"), cloister: turnInfoSchema }),
  anthropicErrorSchema.extend({ cloister: turnInfoSchema }),
]);

export const tokenCountSchema = z.object({ input_tokens: z.int().describe("An estimate, the same for every model.") });

export type WireMessage = z.output<typeof messageSchema>;
export type WireStop = z.output<typeof stop>;
export type WireEvent = z.output<typeof messageEventSchema>;
