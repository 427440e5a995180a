import type { Message, Part } from "../../../cells/turn/message.ts";
import type { AnswerFormat, ChatRequest, Sampling } from "../../../cells/turn/model.ts";
import { checkedRequest, noParameters } from "../checked-request.ts";
import type { WireRequest } from "./schema.ts";

type WireMessage = WireRequest["messages"][number];

export function toChatRequest(wire: WireRequest): ChatRequest {
  const choice = wire.tool_choice ?? "auto";
  return checkedRequest({
    messages: wire.messages.map(toMessage),
    tools: (wire.tools ?? []).map(({ function: { name, description, parameters, strict } }) => ({
      name,
      description: description ?? undefined,
      parameters: parameters ?? noParameters,
      strict: strict ?? undefined,
    })),
    toolChoice: typeof choice === "string" ? choice : choice.function,
    parallelToolCalls: wire.parallel_tool_calls ?? true,
    format: toFormat(wire.response_format),
    sampling: toSampling(wire),
  });
}

function toMessage(wire: WireMessage): Message {
  const parts = toParts(wire.content);
  if (wire.role === "tool") {
    const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
    const attachments = parts.filter(({ type }) => type === "attachment");
    return { role: "tool", parts: [{ type: "tool_result", callId: wire.tool_call_id, text }, ...attachments] };
  }
  if (wire.role === "assistant") {
    if (wire.reasoning_content) parts.unshift({ type: "thinking", text: wire.reasoning_content });
    if (wire.refusal) parts.push({ type: "text", text: wire.refusal });
    for (const { id, function: call } of wire.tool_calls ?? []) parts.push({ type: "tool_call", id, ...call });
  }
  return { role: wire.role === "developer" ? "system" : wire.role, parts, name: wire.name ?? undefined };
}

function toParts(content: WireMessage["content"]): Part[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return (content ?? []).map((part): Part => {
    switch (part.type) {
      case "text":
        return part;
      case "refusal":
        return { type: "text", text: part.refusal };
      case "image_url":
        return { type: "attachment", kind: "image", url: part.image_url.url };
      case "input_audio":
        return {
          type: "attachment",
          kind: "audio",
          url: `data:audio/${part.input_audio.format};base64,${part.input_audio.data}`,
        };
      default:
        return { type: "attachment", kind: "pdf", url: part.file.file_data, name: part.file.filename ?? undefined };
    }
  });
}

function toFormat(wire: WireRequest["response_format"]): AnswerFormat {
  if (wire?.type !== "json_schema") return { type: wire?.type === "json_object" ? "json" : "text" };
  const { name, schema, strict } = wire.json_schema;
  return { type: "schema", name, schema, strict: strict ?? undefined };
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
