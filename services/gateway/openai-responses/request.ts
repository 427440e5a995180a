import type { Message, Part } from "../../../cells/turn/message.ts";
import type { ChatRequest } from "../../../cells/turn/model.ts";
import { checkedRequest, toSchemaFormat, toTool } from "../checked-request.ts";
import { filePart, textPart, thinkingParts, toolMessage } from "../content.ts";
import type { WireContent, WireInputItem, WireRequest } from "./schema.ts";

export function toChatRequest(wire: WireRequest): ChatRequest {
  const format = wire.text?.format;
  return checkedRequest({
    messages: toMessages(wire),
    ...toToolUse(wire),
    parallelToolCalls: wire.parallel_tool_calls ?? true,
    format:
      format?.type === "json_schema"
        ? toSchemaFormat(format)
        : { type: format?.type === "json_object" ? "json" : "text" },
    sampling: {
      maxTokens: wire.max_output_tokens ?? undefined,
      temperature: wire.temperature ?? undefined,
      topP: wire.top_p ?? undefined,
      reasoningEffort: wire.reasoning?.effort ?? undefined,
    },
  });
}

/** The items of one answer stand side by side on the wire, and become one message again. */
function toMessages({ instructions, input }: WireRequest): Message[] {
  const messages: Message[] = instructions ? [{ role: "system", parts: [textPart(instructions)] }] : [];
  const items: WireInputItem[] = typeof input === "string" ? [{ role: "user", content: input }] : input;
  for (const message of items.map(toMessage)) {
    const last = messages.at(-1);
    if (message.role === "assistant" && last?.role === "assistant") last.parts.push(...message.parts);
    else if (message.role !== "assistant" || message.parts.length > 0) messages.push(message);
  }
  return messages;
}

function toMessage(item: WireInputItem): Message {
  switch (item.type) {
    case "reasoning": {
      const texts = item.content?.length ? item.content : item.summary;
      return {
        role: "assistant",
        parts: thinkingParts(texts?.map(({ text }) => text).join("\n\n"), item.encrypted_content),
      };
    }
    case "function_call":
      return {
        role: "assistant",
        parts: [{ type: "tool_call", id: item.call_id, name: item.name, arguments: item.arguments }],
      };
    case "function_call_output":
      return toolMessage(item.call_id, toParts(item.output));
    default:
      return { role: item.role === "developer" ? "system" : item.role, parts: toParts(item.content) };
  }
}

function toParts(content: WireContent): Part[] {
  if (typeof content === "string") return [textPart(content)];
  return content.map((part): Part => {
    switch (part.type) {
      case "refusal":
        return textPart(part.refusal);
      case "input_image":
        return { type: "attachment", kind: "image", url: part.image_url, detail: part.detail ?? undefined };
      case "input_file": {
        const name = part.filename ?? undefined;
        return part.file_data
          ? filePart(part.file_data, name)
          : { type: "attachment", kind: "pdf", url: part.file_url as string, name };
      }
      default:
        return textPart(part.text);
    }
  });
}

function toToolUse(wire: WireRequest): Pick<ChatRequest, "tools" | "toolChoice"> {
  const tools = (wire.tools ?? []).map(toTool);
  const choice = wire.tool_choice ?? "auto";
  if (typeof choice === "string") return { tools, toolChoice: choice };
  if (choice.type === "function") return { tools, toolChoice: { name: choice.name } };
  const allowed = new Set(choice.tools.map(({ name }) => name));
  return { tools: tools.filter(({ name }) => allowed.has(name)), toolChoice: choice.mode };
}
