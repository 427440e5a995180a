import type { AttachmentKind } from "./message.ts";
import type { ChatRequest } from "./model.ts";

/** What the guards look at: each text that a model would read, and the kinds of attachment. */
export function contentsOf({ messages, tools, format }: ChatRequest): { texts: string[]; needs: AttachmentKind[] } {
  const texts = tools.flatMap(({ description = "", parameters }) => [description, JSON.stringify(parameters)]);
  if (format.type === "schema") texts.push(JSON.stringify(format.schema));
  const needs = new Set<AttachmentKind>();
  for (const { parts, name } of messages) {
    if (name) texts.push(name);
    for (const part of parts) {
      if (part.type === "attachment") needs.add(part.kind);
      else texts.push(part.type === "tool_call" ? part.arguments : part.text);
    }
  }
  return { texts, needs: [...needs] };
}
