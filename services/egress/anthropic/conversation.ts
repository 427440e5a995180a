import type { AttachmentPart, Message, Part } from "../../../cells/turn/message.ts";
import { cannotAttach, cannotHonour } from "../failures.ts";
import type { Seal } from "../seal.ts";
import { fittingId, inlineData } from "../wire-parts.ts";

/** Blocks are kept as JSON text, so that tool arguments and signed thinking go out exactly as they were written. */
export type Block = { type: Part["type"]; json: string };
export type Turn = { role: "user" | "assistant"; blocks: Block[] };
export type Conversation = { system: Block[]; turns: Turn[] };

const maxCacheMarks = 4;
const toolCallId = /^[\w-]{1,64}$/;

/** Anthropic wants one system prompt, roles that alternate, and tool results first in their turn. */
export function conversationOf(messages: Message[], seal: Seal): Conversation {
  const system: Block[] = [];
  const turns: Turn[] = [];
  const marked: Block[] = [];
  for (const { role, parts, name, cache } of messages) {
    const first = name ? parts.findIndex((part) => part.type === "text") : -1;
    const blocks = parts.flatMap((part, at): Block[] => {
      if (part.type === "thinking" && role !== "assistant") return [];
      const named = at === first && part.type === "text" ? { ...part, text: `${name}:\n${part.text}` } : part;
      const json = blockOf(named, seal);
      return json ? [{ type: part.type, json }] : [];
    });
    const cacheable = cache && blocks.findLast((block) => block.type !== "thinking");
    if (cacheable) marked.push(cacheable);
    if (blocks.length === 0) continue;
    const side = role === "assistant" ? role : "user";
    if (role !== "system" && turns.at(-1)?.role !== side) turns.push({ role: side, blocks: [] });
    for (const block of blocks) (role === "system" ? system : turns.at(-1)?.blocks)?.push(block);
  }
  for (const block of marked.slice(-maxCacheMarks)) {
    block.json = `${block.json.slice(0, -1)},"cache_control":{"type":"ephemeral"}}`;
  }
  for (const { blocks } of turns) blocks.sort((a, b) => +(b.type === "tool_result") - +(a.type === "tool_result"));
  return { system, turns };
}

function blockOf(part: Part, seal: Seal): string | undefined {
  switch (part.type) {
    case "text":
      return /\S/.test(part.text) ? JSON.stringify({ type: "text", text: part.text }) : undefined;
    case "thinking":
      return seal.open(part.signature);
    case "tool_call": {
      const head = JSON.stringify({ type: "tool_use", id: fittingId(part.id, toolCallId), name: part.name });
      return `${head.slice(0, -1)},"input":${objectText(part.arguments)}}`;
    }
    case "tool_result":
      return JSON.stringify({
        type: "tool_result",
        tool_use_id: fittingId(part.callId, toolCallId),
        content: part.text || undefined,
        is_error: part.isError || undefined,
      });
    case "attachment":
      return JSON.stringify(attachmentOf(part));
  }
}

/** Only one whole JSON object is embedded, so that arguments cannot add anything to the request around them. */
function objectText(text: string): string {
  const trimmed = text.trim() || "{}";
  try {
    JSON.parse(trimmed);
    if (trimmed.startsWith("{")) return trimmed;
  } catch {
    // Refused below.
  }
  throw cannotHonour("messages", "holds a tool call whose arguments are not a JSON object");
}

function attachmentOf({ kind, url, name }: AttachmentPart): object {
  if (kind === "audio") throw cannotAttach("audio");
  const inline = inlineData(url);
  const source = inline ? { type: "base64", media_type: inline.mediaType, data: inline.data } : { type: "url", url };
  return kind === "image" ? { type: "image", source } : { type: "document", source, title: name || undefined };
}
