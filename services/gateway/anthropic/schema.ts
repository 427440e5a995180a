import { z } from "zod";
import {
  callIdField,
  effortField,
  jsonSchemaField,
  limits,
  modelField,
  optional,
  otherKinds,
  stopField,
  toolNameField,
  unsupported,
} from "../fields.ts";

const cached = { cache_control: optional(z.object({})) };
const uncited = {
  citations: optional(z.object({ enabled: unsupported("answers carry no citations", (value) => value === false) })),
};

const blocksOf = <Block extends z.ZodType>(block: Block): z.ZodUnion<[z.ZodString, z.ZodArray<Block>]> =>
  z.union([z.string(), z.array(block).max(limits.parts)]);

const text = z.object({ type: z.literal("text"), text: z.string(), ...cached });

const urlSource = z.object({ type: z.literal("url"), url: z.string() });
const noFiles = otherKinds("a cell stores no files, so send the content itself");

const imageType = z.enum(["image/jpeg", "image/png", "image/gif", "image/webp"]);

const image = z.object({
  type: z.literal("image"),
  source: z.discriminatedUnion(
    "type",
    [z.object({ type: z.literal("base64"), media_type: imageType, data: z.string() }), urlSource],
    noFiles,
  ),
  ...cached,
});

const document = z.object({
  type: z.literal("document"),
  source: z.discriminatedUnion(
    "type",
    [
      z.object({ type: z.literal("base64"), media_type: z.literal("application/pdf"), data: z.string() }),
      urlSource,
      z.object({ type: z.literal("text"), data: z.string() }),
      z.object({ type: z.literal("content"), content: blocksOf(z.discriminatedUnion("type", [text, image])) }),
    ],
    noFiles,
  ),
  title: optional(z.string()),
  context: optional(z.string()),
  ...uncited,
  ...cached,
});

const searchResult = z.object({
  type: z.literal("search_result"),
  title: z.string(),
  source: z.string(),
  content: z.array(text).max(limits.parts),
  ...uncited,
  ...cached,
});

const noServerBlocks = otherKinds("it belongs to another role, or to a server tool");
const readable = [text, image, document, searchResult] as const;

const toolResult = z.object({
  type: z.literal("tool_result"),
  tool_use_id: callIdField,
  content: optional(blocksOf(z.discriminatedUnion("type", readable, noServerBlocks))),
  is_error: optional(z.boolean()),
  ...cached,
});

const userBlock = z.discriminatedUnion("type", [...readable, toolResult], noServerBlocks);

const assistantBlock = z.discriminatedUnion(
  "type",
  [
    text,
    z.object({ type: z.literal("thinking"), thinking: z.string(), signature: optional(z.string()) }),
    z.object({ type: z.literal("redacted_thinking"), data: z.string() }),
    z.object({ type: z.literal("tool_use"), id: callIdField, name: toolNameField, input: jsonSchemaField, ...cached }),
  ],
  noServerBlocks,
);

const message = z.discriminatedUnion("role", [
  z.object({ role: z.literal("user"), content: blocksOf(userBlock) }),
  z.object({ role: z.literal("assistant"), content: blocksOf(assistantBlock) }),
  z.object({ role: z.literal("system"), content: blocksOf(text) }),
]);

const tool = z.discriminatedUnion(
  "type",
  [
    z.object({
      type: optional(z.literal("custom")),
      name: toolNameField,
      description: optional(z.string()),
      input_schema: jsonSchemaField,
      input_examples: optional(z.array(jsonSchemaField).max(limits.parts)),
      strict: optional(z.boolean()),
    }),
  ],
  otherKinds("a tool is one that the caller describes and runs"),
);

const serial = { disable_parallel_tool_use: optional(z.boolean()) };

const toolChoice = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["auto", "any", "none"]), ...serial }),
  z.object({ type: z.literal("tool"), name: toolNameField, ...serial }),
]);

const thinking = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.literal("enabled"), budget_tokens: z.int().min(1) }),
    z.object({ type: z.enum(["adaptive", "disabled"]) }),
  ],
  otherKinds("use enabled, adaptive or disabled"),
);

const format = optional(z.object({ type: z.literal("json_schema"), schema: jsonSchemaField }));

/** Coding agents send this one edit, which keeps everything. */
const keepsAll = z.object({
  edits: z.array(z.object({ keep: z.union([z.literal("all"), z.object({ type: z.literal("all") })]) })).optional(),
});

export const messagesRequestSchema = z.object({
  model: modelField,
  messages: z.array(message).min(1).max(limits.messages),
  system: optional(blocksOf(text)),
  stream: optional(z.boolean()),
  tools: optional(z.array(tool).max(limits.tools)),
  tool_choice: optional(toolChoice),
  thinking: optional(thinking),
  output_config: optional(z.object({ effort: effortField, format, task_budget: unsupported("use max_tokens") })),
  output_format: format,
  max_tokens: optional(z.int().min(1)),
  temperature: optional(z.number().min(0).max(1)),
  top_p: optional(z.number().min(0).max(1)),
  top_k: optional(z.int().min(0)),
  stop_sequences: optional(z.array(stopField).max(limits.stops)),
  ...cached,
  context_management: unsupported("a history is never edited", (value) => keepsAll.safeParse(value).success),
  compaction: unsupported("a history is never edited"),
  thread: unsupported("a turn holds only what its request sends"),
  resumption: unsupported("a turn holds only what its request sends"),
  container: unsupported("a model runs no code by itself"),
  mcp_servers: unsupported("a model may not reach a server by itself", (value) => JSON.stringify(value) === "[]"),
  fallbacks: unsupported("policy decides which model stands in for another"),
  inference_geo: unsupported("the workspace's residency decides where a turn runs", (value) => value === "global"),
});

export const countRequestSchema = messagesRequestSchema.omit({ stream: true, max_tokens: true });

export const recoveries = {
  "tools[].type": "Remove the tool, or declare one with an input_schema and run it yourself.",
};

export type WireRequest = z.output<typeof messagesRequestSchema>;
export type WireBlock = z.output<typeof userBlock> | z.output<typeof assistantBlock>;
