import type { Message, Part } from "../../../cells/turn/message.ts";
import type { AnswerFormat, ChatRequest, Sampling } from "../../../cells/turn/model.ts";
import { checkedRequest, toSchemaFormat, toTool } from "../checked-request.ts";
import { filePart, textPart, thinkingParts, toolMessage } from "../content.ts";
import type { WireRequest } from "./schema.ts";

type WireMessage = WireRequest["messages"][number];

export function toChatRequest(wire: WireRequest): ChatRequest {
  const choice = wire.tool_choice ?? "auto";
  return checkedRequest({
    messages: wire.messages.map(toMessage),
    tools: (wire.tools ?? []).map((tool) => toTool(tool.function)),
    toolChoice: typeof choice === "string" ? choice : choice.function,
    parallelToolCalls: wire.parallel_tool_calls ?? true,
    format: toFormat(wire.response_format),
    sampling: toSampling(wire),
  });
}

function toMessage(wire: WireMessage): Message {
  const parts = toParts(wire.content);
  if (wire.role === "tool") return toolMessage(wire.tool_call_id, parts);
  if (wire.role === "assistant") {
    const thinking = wire.thinking_blocks?.length
      ? wire.thinking_blocks
      : [{ thinking: wire.reasoning_content, signature: null }];
    parts.unshift(...thinking.flatMap((block) => thinkingParts(block.thinking, block.signature)));
    if (wire.refusal) parts.push(textPart(wire.refusal));
    for (const { id, function: call } of wire.tool_calls ?? []) parts.push({ type: "tool_call", id, ...call });
  }
  return { role: wire.role === "developer" ? "system" : wire.role, parts, name: wire.name ?? undefined };
}

function toParts(content: WireMessage["content"]): Part[] {
  if (typeof content === "string") return [textPart(content)];
  return (content ?? []).map((part): Part => {
    switch (part.type) {
      case "text":
        return part;
      case "refusal":
        return textPart(part.refusal);
      case "image_url":
        return {
          type: "attachment",
          kind: "image",
          url: part.image_url.url,
          detail: part.image_url.detail ?? undefined,
        };
      case "input_audio":
        return {
          type: "attachment",
          kind: "audio",
          url: `data:audio/${part.input_audio.format};base64,${part.input_audio.data}`,
        };
      default:
        return filePart(part.file.file_data, part.file.filename ?? undefined);
    }
  });
}

function toFormat(wire: WireRequest["response_format"]): AnswerFormat {
  if (wire?.type !== "json_schema") return { type: wire?.type === "json_object" ? "json" : "text" };
  return toSchemaFormat(wire.json_schema);
}

function toSampling(wire: WireRequest): Sampling {
  return {
    maxTokens: wire.max_completion_tokens ?? wire.max_tokens ?? undefined,
    temperature: wire.temperature ?? undefined,
    topP: wire.top_p ?? undefined,
    topK: wire.top_k ?? undefined,
    minP: wire.min_p ?? undefined,
    seed: wire.seed ?? undefined,
    stop: typeof wire.stop === "string" ? [wire.stop] : (wire.stop ?? undefined),
    frequencyPenalty: wire.frequency_penalty ?? undefined,
    presencePenalty: wire.presence_penalty ?? undefined,
    logitBias: wire.logit_bias ?? undefined,
    reasoningEffort: wire.reasoning_effort ?? undefined,
  };
}
