import type { Message, Part, Role } from "../../../cells/turn/message.ts";
import type { ChatRequest, Sampling, Tool, ToolChoice } from "../../../cells/turn/model.ts";
import { checkedRequest, toSchemaFormat, toTool } from "../checked-request.ts";
import { documentPart, textPart, thinkingParts, toolMessage } from "../content.ts";
import type { WireBlock, WireRequest } from "./schema.ts";

type Content = string | WireBlock[];

export function toChatRequest(wire: WireRequest): ChatRequest {
  const messages = [
    ...(wire.system?.length ? toMessages("system", wire.system) : []),
    ...wire.messages.flatMap(({ role, content }) => toMessages(role, content)),
  ];
  if (wire.cache_control) (messages.at(-1) as Message).cache = true;
  const format = wire.output_config?.format ?? wire.output_format;
  return checkedRequest({
    messages,
    tools: (wire.tools ?? []).map(toToolWithExamples),
    toolChoice: toToolChoice(wire.tool_choice),
    parallelToolCalls: !wire.tool_choice?.disable_parallel_tool_use,
    format: format ? toSchemaFormat({ name: "answer", schema: format.schema }) : { type: "text" },
    sampling: toSampling(wire),
  });
}

/** Each tool result becomes a message of its own, ahead of what the user says beside it. */
function toMessages(role: Role, content: Content): Message[] {
  if (typeof content === "string") return [{ role, parts: [textPart(content)] }];
  const results = content
    .filter((block) => block.type === "tool_result")
    .map((result) => ({
      ...toolMessage(result.tool_use_id, toParts(result.content ?? ""), result.is_error ?? undefined),
      cache: asksForCache([result]) || asksForCache(result.content ?? ""),
    }));
  const rest = content.filter(({ type }) => type !== "tool_result");
  if (results.length > 0 && rest.length === 0) return results;
  return [...results, { role, parts: toParts(rest), cache: asksForCache(rest) }];
}

function asksForCache(content: Content): true | undefined {
  return (
    (typeof content !== "string" && content.some((block) => "cache_control" in block && block.cache_control)) ||
    undefined
  );
}

function toParts(content: Content): Part[] {
  if (typeof content === "string") return [textPart(content)];
  return content.flatMap((block): Part | Part[] => {
    switch (block.type) {
      case "text":
        return textPart(block.text);
      case "image":
        return { type: "attachment", kind: "image", url: urlOf(block.source) };
      case "document":
        return toDocument(block);
      case "search_result":
        return documentPart(block.content.map(({ text }) => text).join("\n"), block.title, block.source);
      case "thinking":
        return thinkingParts(block.thinking, block.signature);
      case "redacted_thinking":
        return thinkingParts("", block.data);
      case "tool_use":
        return { type: "tool_call", id: block.id, name: block.name, arguments: JSON.stringify(block.input) };
      default:
        return [];
    }
  });
}

function toDocument({ source, title, context }: Extract<WireBlock, { type: "document" }>): Part[] {
  if (source.type === "text") return [documentPart(source.data, title, context)];
  if (source.type === "content")
    return [...[title, context].flatMap((text) => (text ? textPart(text) : [])), ...toParts(source.content)];
  const pdf: Part = { type: "attachment", kind: "pdf", url: urlOf(source), name: title ?? undefined };
  return context ? [textPart(context), pdf] : [pdf];
}

function urlOf(source: { url: string } | { media_type: string; data: string }): string {
  return "url" in source ? source.url : `data:${source.media_type};base64,${source.data}`;
}

/** Examples go into the description, which every model reads. */
function toToolWithExamples({
  name,
  description,
  input_schema,
  input_examples,
  strict,
}: NonNullable<WireRequest["tools"]>[number]): Tool {
  const examples = input_examples?.length
    ? `${description ?? ""}\n\nExample inputs: ${JSON.stringify(input_examples)}`.trim()
    : undefined;
  return toTool({ name, description: examples ?? description, parameters: input_schema, strict });
}

function toToolChoice(choice: WireRequest["tool_choice"]): ToolChoice {
  if (choice?.type === "tool") return { name: choice.name };
  return choice?.type === "any" ? "required" : (choice?.type ?? "auto");
}

function toSampling(wire: WireRequest): Sampling {
  return {
    maxTokens: wire.max_tokens ?? undefined,
    temperature: wire.temperature ?? undefined,
    topP: wire.top_p ?? undefined,
    topK: wire.top_k ?? undefined,
    stop: wire.stop_sequences ?? undefined,
    reasoningEffort: toEffort(wire),
    thinkingTokens: wire.thinking?.type === "enabled" ? wire.thinking.budget_tokens : undefined,
  };
}

function toEffort({ thinking, output_config }: WireRequest): string | undefined {
  if (thinking?.type === "disabled") return "none";
  if (output_config?.effort) return output_config.effort;
  if (thinking?.type !== "enabled") return thinking ? "medium" : undefined;
  if (thinking.budget_tokens < 4096) return "low";
  return thinking.budget_tokens < 16_384 ? "medium" : "high";
}
