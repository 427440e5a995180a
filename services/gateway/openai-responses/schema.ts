import { z } from "zod";
import {
  answerSchemaFields,
  callIdField,
  detailField,
  effortField,
  functionFields,
  limits,
  modelField,
  optional,
  otherKinds,
  toolNameField,
  topLogprobsField,
  unsupported,
  verbosityField,
} from "../fields.ts";

const noFiles = unsupported("a cell stores no files, so send the content itself");

const part = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.enum(["input_text", "output_text"]), text: z.string() }),
    z.object({ type: z.literal("refusal"), refusal: z.string() }),
    z.object({ type: z.literal("input_image"), file_id: noFiles, image_url: z.string(), detail: detailField }),
    z
      .object({
        type: z.literal("input_file"),
        file_id: noFiles,
        file_data: optional(z.string()),
        file_url: optional(z.string()),
        filename: optional(z.string()),
      })
      .refine((file) => file.file_data || file.file_url, {
        error: "expected file_data or file_url",
        path: ["file_data"],
      }),
  ],
  otherKinds("content is text, an image or a file"),
);

const content = z.union([z.string(), z.array(part).max(limits.parts)]);

const texts = optional(z.array(z.object({ text: z.string() })).max(limits.parts));

const role = z.enum(["system", "developer", "user", "assistant"], {
  error: ({ input }) => (input === undefined ? "missing; a reference to an item is not supported" : undefined),
});

const item = z.discriminatedUnion(
  "type",
  [
    z.object({ type: optional(z.literal("message")), role, content }),
    z.object({ type: z.literal("reasoning"), summary: texts, content: texts, encrypted_content: optional(z.string()) }),
    z.object({ type: z.literal("function_call"), call_id: callIdField, name: toolNameField, arguments: z.string() }),
    z.object({ type: z.literal("function_call_output"), call_id: callIdField, output: content }),
  ],
  otherKinds("a turn holds only messages, reasoning, and function calls with their outputs"),
);

const onlyFunctions = otherKinds("a tool is a function that the caller runs");

export const tool = z.discriminatedUnion(
  "type",
  [z.object({ type: z.literal("function"), ...functionFields })],
  onlyFunctions,
);

const named = z.object({ type: z.literal("function"), name: toolNameField });

export const toolChoice = z.union([
  z.enum(["auto", "none", "required"]),
  z.discriminatedUnion(
    "type",
    [
      named,
      z.object({
        type: z.literal("allowed_tools"),
        mode: z.enum(["auto", "required"]),
        tools: z.array(named).max(limits.tools),
      }),
    ],
    onlyFunctions,
  ),
]);

export const format = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["text", "json_object"]) }),
  z.object({ type: z.literal("json_schema"), ...answerSchemaFields }),
]);

export const metadata = z.record(z.string().max(64), z.string().max(512));

const stateless = "a turn holds only what its request sends";

export const responsesRequestSchema = z.object({
  // These come first, so that a request that counts on state is told so, whatever else it leaves out.
  previous_response_id: unsupported(stateless),
  conversation: unsupported(stateless),
  prompt: unsupported(stateless),
  background: unsupported("no response is kept to be fetched later", (value) => value === false),
  model: modelField,
  input: z.union([z.string(), z.array(item).min(1).max(limits.messages)]),
  instructions: optional(z.string()),
  stream: optional(z.boolean()),
  tools: optional(z.array(tool).max(limits.tools)),
  tool_choice: optional(toolChoice),
  parallel_tool_calls: optional(z.boolean()),
  text: optional(z.object({ format: optional(format), verbosity: verbosityField })),
  reasoning: optional(
    z.object({ effort: effortField, mode: unsupported("use effort", (value) => value === "standard") }),
  ),
  max_output_tokens: optional(z.int().min(1)),
  temperature: optional(z.number().min(0).max(2)),
  top_p: optional(z.number().min(0).max(1)),
  metadata: optional(metadata).describe("Comes back in the response, and goes nowhere else."),
  top_logprobs: topLogprobsField,
  include: unsupported(
    "token probabilities are not returned",
    (value) => Array.isArray(value) && !value.includes("message.output_text.logprobs"),
  ),
  truncation: unsupported("a history is never edited", (value) => value === "disabled"),
  context_management: unsupported("a history is never edited", (value) => JSON.stringify(value) === "[]"),
  moderation: unsupported("policy decides what is checked"),
});

const resend = "Send the whole conversation as input, with each earlier item in full, and set store to false.";

export const recoveries = {
  previous_response_id: resend,
  conversation: resend,
  "input[].type": resend,
  "input[].role": resend,
  prompt: "Send the prompt's text as instructions.",
  background: "Leave it out, and stream the response if it is long.",
  "tools[].type": "Remove the tool, or declare a function and run it yourself.",
};

export type WireRequest = z.output<typeof responsesRequestSchema>;
export type WireInputItem = z.output<typeof item>;
export type WireContent = z.output<typeof content>;
