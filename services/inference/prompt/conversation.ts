import type { Message, ToolCallPart } from "../../../cells/turn/message.ts";

/** A message in the shape that chat templates take. A `tool` entry holds one result. */
export type Entry = {
  role: "user" | "assistant" | "tool";
  text: string;
  name?: string | undefined;
  thinking?: string | undefined;
  calls?: ToolCallPart[] | undefined;
  callId?: string | undefined;
};

export type Conversation = { system: string; entries: Entry[] };

export function paragraphs(...texts: (string | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}

/**
 * Leading system messages become the system prompt. A later one stays in its place as the user's, since many templates
 * drop or refuse it, and moving it to the front would change a prefix that has been evaluated.
 */
export function conversationOf(messages: Message[]): Conversation {
  const system: string[] = [];
  const entries: Entry[] = [];
  const toolNames = new Map<string, string>();
  for (const { role, parts, name } of messages) {
    const text = parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
    const results = parts.filter((part) => part.type === "tool_result");
    for (const { callId, text, isError } of results) {
      entries.push({ role: "tool", text: isError ? `Error: ${text}` : text, callId, name: toolNames.get(callId) });
    }
    if (role === "system" && entries.length === 0) system.push(text);
    else if (role === "assistant") {
      const calls = parts.filter((part) => part.type === "tool_call");
      for (const call of calls) toolNames.set(call.id, call.name);
      const thinking = parts.flatMap((part) => (part.type === "thinking" ? [part.text] : [])).join("\n");
      entries.push({ role, text, name, thinking, calls });
    } else if (text !== "" || results.length === 0) entries.push({ role: "user", text, name });
  }
  return { system: system.filter(Boolean).join("\n\n"), entries };
}
