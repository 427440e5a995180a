// A session's messages as a model is shown them.
import { fence, screen } from "../guard/untrusted.ts";
import type { Message, Part } from "../turn/message.ts";
import type { Passage } from "../workspace/library.ts";
import type { PartOf, SessionMessage } from "./parts.ts";

export type Rendering = { wireName(tool: string): string; resultChars: number };

const unanswered = "No result is known. It may or may not have run.";

export function clip(text: string, chars: number): string {
  return text.length <= chars ? text : `${text.slice(0, chars).replace(/[\ud800-\udbff]$/, "")} […cut]`;
}

export function passageText({ document, page, text }: Passage, marker: number): string {
  return `${marker > 0 ? `[${marker}] ` : ""}${screen(document).text}${page ? `, page ${page}` : ""}\n${text}`;
}

/** An attachment's bytes are shown only in the turn that brought them. */
export function questionOf({ parts }: SessionMessage, fileChars: number, current: boolean): Message {
  const shown = parts.flatMap((part): Part | [] => {
    if (part.type === "file")
      return {
        type: "text",
        text: fence(part.peer ? "peer" : "attachment", `${screen(part.name).text}\n${clip(part.text, fileChars)}`),
      };
    if (part.type !== "attachment") return part.type === "text" ? part : [];
    return current && part.url
      ? { ...part, url: part.url }
      : { type: "text", text: `(An attached ${part.kind}, no longer shown.)` };
  });
  return { role: "user", parts: shown };
}

/** Each round-trip becomes a message, and each of its calls is followed by a result, as providers require. */
export function answerOf({ parts }: SessionMessage, { wireName, resultChars }: Rendering, current: boolean): Message[] {
  const results = new Map(parts.flatMap((part) => (part.type === "tool_result" ? [[part.callId, part] as const] : [])));
  const messages: Message[] = [];
  let said: Part[] = [];
  const close = (): void => {
    const calls = said.filter((part) => part.type === "tool_call");
    if (said.length > 0) messages.push({ role: "assistant", parts: said });
    for (const { id } of calls) messages.push({ role: "tool", parts: [resultOf(id, results.get(id), resultChars)] });
    said = [];
  };
  for (const part of parts) {
    if (part.type === "text" || (part.type === "thinking" && current)) said.push(part);
    else if (part.type === "tool_call")
      said.push({
        ...part,
        name: wireName(part.name),
        arguments: /^\s*\{[\s\S]*\}\s*$/.test(part.arguments) ? part.arguments : "{}",
      });
    else if (part.type === "plan") said.push({ type: "text", text: planText(part) });
    else if (part.type === "tool_result") close();
  }
  close();
  return messages.length > 0 || current
    ? messages
    : [{ role: "assistant", parts: [{ type: "text", text: "(No answer is available.)" }] }];
}

export function planText({ goal, steps }: PartOf<"plan">): string {
  return [
    `Plan: ${goal}`,
    ...steps.map(({ title, tool }, at) => `${at + 1}. ${title}${tool ? ` (${tool})` : ""}`),
  ].join("\n");
}

function resultOf(callId: string, result: PartOf<"tool_result"> | undefined, chars: number): Part {
  if (!result) return { type: "tool_result", callId, text: unanswered, isError: true };
  const text = result.untrusted ? fence("tool_result", clip(result.text, chars)) : clip(result.text, chars);
  return { type: "tool_result", callId, text, isError: result.status !== "success" && result.status !== "partial" };
}

export function charsOf(messages: Message[]): number {
  const ofPart = (part: Part): number =>
    part.type === "tool_call" ? part.arguments.length + 60 : part.type === "attachment" ? 3000 : part.text.length;
  return messages.reduce((sum, { parts }) => parts.reduce((within, part) => within + ofPart(part), sum + 24), 0);
}
