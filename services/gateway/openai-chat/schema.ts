import { z } from "zod";
import {
  answeringModelField,
  answerSchemaFields,
  callIdField,
  detailField,
  effortField,
  functionFields,
  limits,
  modelField,
  optional,
  stopField,
  toolNameField,
  topLogprobsField,
  turnInfoSchema,
  unsupported,
  verbosityField,
} from "../fields.ts";

const text = z.object({ type: z.literal("text"), text: z.string() });

const part = z.discriminatedUnion("type", [
  text,
  z.object({ type: z.literal("refusal"), refusal: z.string() }),
  z.object({ type: z.literal("image_url"), image_url: z.object({ url: z.string(), detail: detailField }) }),
  z.object({
    type: z.literal("input_audio"),
    input_audio: z.object({ data: z.string(), format: z.enum(["wav", "mp3"]) }),
  }),
  z.object({ type: z.literal("file"), file: z.object({ file_data: z.string(), filename: optional(z.string()) }) }),
]);

const content = z.union([z.string(), z.array(part).max(limits.parts)]);

const toolCall = z.object({
  id: callIdField,
  type: z.literal("function").default("function"),
  function: z.object({ name: toolNameField, arguments: z.string() }),
});

/** The format has no place for signed thinking. This is the one that other gateways made for it. */
const thinkingBlocks = z
  .array(z.object({ type: z.string().max(64), thinking: optional(z.string()), signature: optional(z.string()) }))
  .max(limits.parts);

const name = optional(z.string().max(256));

const message = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["system", "developer", "user"]), content, name }),
  z.object({
    role: z.literal("assistant"),
    content: optional(content),
    name,
    refusal: optional(z.string()),
    reasoning_content: optional(z.string()),
    thinking_blocks: optional(thinkingBlocks),
    tool_calls: optional(z.array(toolCall).max(limits.parts)),
  }),
  z.object({ role: z.literal("tool"), content: optional(content), tool_call_id: callIdField }),
]);

const tool = z.object({
  type: z.literal("function"),
  function: z.object(functionFields),
});

const toolChoice = z.union([
  z.enum(["auto", "none", "required"]),
  z.object({ type: z.literal("function"), function: z.object({ name: toolNameField }) }),
]);

const responseFormat = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["text", "json_object"]) }),
  z.object({
    type: z.literal("json_schema"),
    json_schema: z.object(answerSchemaFields),
  }),
]);

const penalty = optional(z.number().min(-2).max(2));

export const chatRequestSchema = z.object({
  model: modelField,
  messages: z.array(message).min(1).max(limits.messages),
  stream: optional(z.boolean()),
  stream_options: optional(z.object({ include_usage: optional(z.boolean()) })),
  tools: optional(z.array(tool).max(limits.tools)),
  tool_choice: optional(toolChoice),
  parallel_tool_calls: optional(z.boolean()),
  response_format: optional(responseFormat),
  max_completion_tokens: optional(z.int().min(1)),
  max_tokens: optional(z.int().min(1)),
  temperature: optional(z.number().min(0).max(2)),
  top_p: optional(z.number().min(0).max(1)),
  top_k: optional(z.int().min(0)),
  min_p: optional(z.number().min(0).max(1)),
  seed: optional(z.number().refine(Number.isInteger, "expected an integer")),
  stop: optional(z.union([stopField, z.array(stopField).max(limits.stops)])),
  frequency_penalty: penalty,
  presence_penalty: penalty,
  logit_bias: optional(z.record(z.string().regex(/^\d{1,9}$/), z.number().min(-100).max(100))),
  reasoning_effort: effortField,
  n: unsupported("a turn has one answer", (value) => value === 1),
  logprobs: unsupported("token probabilities are not returned", (value) => value === false),
  top_logprobs: topLogprobsField,
  modalities: unsupported("answers are text", (value) => JSON.stringify(value) === '["text"]'),
  audio: unsupported("answers are text"),
  verbosity: verbosityField,
  web_search_options: unsupported("a model may not reach the web by itself"),
  functions: unsupported("use tools"),
  function_call: unsupported("use tool_choice"),
});

export type WireRequest = z.output<typeof chatRequestSchema>;

const finishReason = z.enum(["stop", "length", "tool_calls", "content_filter"]);

const usage = z.object({
  prompt_tokens: z.int(),
  completion_tokens: z.int(),
  total_tokens: z.int(),
  prompt_tokens_details: z.object({ cached_tokens: z.int() }),
});

const head = { id: z.string(), created: z.int(), model: answeringModelField };

export const completionSchema = z.object({
  ...head,
  object: z.literal("chat.completion"),
  choices: z.array(
    z.object({
      index: z.int(),
      message: z.object({
        role: z.literal("assistant"),
        content: z.string().nullable(),
        refusal: z.null(),
        reasoning_content: z.string().optional(),
        thinking_blocks: thinkingBlocks.optional(),
        tool_calls: z.array(toolCall).optional(),
      }),
      logprobs: z.null(),
      finish_reason: finishReason,
    }),
  ),
  usage,
  cloister: turnInfoSchema,
});

const callDelta = z.object({
  index: z.int(),
  id: z.string().optional(),
  type: z.literal("function").optional(),
  function: z.object({ name: z.string().optional(), arguments: z.string() }),
});

const delta = z.object({
  role: z.literal("assistant").optional(),
  content: z.string().optional(),
  reasoning_content: z.string().optional(),
  thinking_blocks: thinkingBlocks.optional(),
  tool_calls: z.array(callDelta).optional(),
});

export const chunkSchema = z.object({
  ...head,
  object: z.literal("chat.completion.chunk"),
  choices: z.array(z.object({ index: z.int(), delta, finish_reason: finishReason.nullable() })),
  usage: usage.optional(),
  cloister: turnInfoSchema.optional(),
});

export type WireCompletion = z.output<typeof completionSchema>;
export type WireDelta = z.output<typeof delta>;
