import { z } from "zod";
import { answeringModelField, turnInfoSchema } from "../fields.ts";
import { errorSchema } from "../notices.ts";
import { format, metadata, tool, toolChoice } from "./schema.ts";

const itemStatus = z.enum(["in_progress", "completed", "incomplete"]);
const itemHead = { id: z.string(), status: itemStatus };
const none = z.array(z.never());

const outputText = z.object({ type: z.literal("output_text"), text: z.string(), annotations: none, logprobs: none });
const summaryText = z.object({ type: z.literal("summary_text"), text: z.string() });

const item = z.discriminatedUnion("type", [
  z.object({ type: z.literal("message"), ...itemHead, role: z.literal("assistant"), content: z.array(outputText) }),
  z.object({
    type: z.literal("reasoning"),
    ...itemHead,
    summary: z.array(summaryText),
    encrypted_content: z.string().optional(),
  }),
  z.object({
    type: z.literal("function_call"),
    ...itemHead,
    call_id: z.string(),
    name: z.string(),
    arguments: z.string(),
  }),
]);

const head = z.object({
  id: z.string(),
  object: z.literal("response"),
  created_at: z.int(),
  model: answeringModelField,
  store: z.literal(false),
  instructions: z.string().nullable(),
  tools: z.array(tool),
  tool_choice: toolChoice,
  parallel_tool_calls: z.boolean(),
  text: z.object({ format }),
  reasoning: z.object({ effort: z.string().nullable() }),
  max_output_tokens: z.int().nullable(),
  temperature: z.number().nullable(),
  top_p: z.number().nullable(),
  metadata,
  cloister: turnInfoSchema,
});

const outcome = z.object({
  status: z.enum([...itemStatus.options, "failed"]),
  error: errorSchema.shape.error.nullable(),
  incomplete_details: z.object({ reason: z.enum(["max_output_tokens", "content_filter"]) }).nullable(),
  output: z.array(item),
  usage: z
    .object({
      input_tokens: z.int(),
      input_tokens_details: z.object({ cached_tokens: z.int() }),
      output_tokens: z.int(),
      output_tokens_details: z.object({
        reasoning_tokens: z.int().describe("Always 0: thinking is counted as output."),
      }),
      total_tokens: z.int(),
    })
    .nullable(),
});

export const responseSchema = head.extend(outcome.shape);

export const responseEventSchema = z.looseObject({
  type: z.string().describe("One of OpenAI's `response.*` events, or `error`."),
  sequence_number: z.int(),
  response: responseSchema.optional(),
  item: item.optional(),
  part: z.union([outputText, summaryText]).optional(),
  delta: z.string().optional(),
  error: errorSchema.shape.error.optional(),
  cloister: turnInfoSchema.optional(),
});

export type WireHead = z.output<typeof head>;
export type WireOutcome = z.output<typeof outcome>;
export type WireItem = z.output<typeof item>;
export type WireOutputText = z.output<typeof outputText>;
export type ItemStatus = z.output<typeof itemStatus>;
