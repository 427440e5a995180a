import type { AttachmentPart, Message, Part, ToolCallPart } from "../../../cells/turn/message.ts";
import { cannotAttach } from "../failures.ts";
import type { Seal } from "../seal.ts";
import { fittingId, inlineData } from "../wire-parts.ts";
import type { Flavor } from "./flavors.ts";

/** What Gemini documents for a call whose own signature is lost, or that another model made. */
const noThoughtSignature = "skip_thought_signature_validator";

type WireMessage = { role: string; content: unknown; name?: unknown; tool_calls?: unknown; tool_call_id?: string };

export function wireMessages(messages: Message[], flavor: Flavor, seal: Seal): WireMessage[] {
  const wire: WireMessage[] = [];
  // A tool message holds only text and nothing may come between results, so their attachments follow them all.
  let waiting: WireMessage[] = [];
  for (const message of messages) {
    const results = message.parts.filter((part) => part.type === "tool_result");
    if (results.length === 0 && waiting.length > 0) {
      wire.push(...waiting);
      waiting = [];
    }
    for (const { callId, text, isError } of results) {
      const content = isError ? `Error: ${text}` : text;
      wire.push({ role: "tool", tool_call_id: fittingId(callId, flavor.toolCallId), content });
    }
    const rest = wireMessage(message, flavor, seal);
    if (rest) (results.length > 0 ? waiting : wire).push(rest);
  }
  const all = wire.concat(waiting);
  return flavor.strictOrder ? strictlyOrdered(all) : all;
}

/** Mistral takes no system message after an answer, no empty answer, and no user message straight after a result. */
function strictlyOrdered(messages: WireMessage[]): WireMessage[] {
  const ordered = messages.filter(({ role }) => role === "system");
  for (const message of messages) {
    const { role, content, tool_calls: calls } = message;
    if (role === "system" || (role === "assistant" && !content && !calls)) continue;
    if (role === "user" && ordered.at(-1)?.role === "tool") ordered.push({ role: "assistant", content: "OK." });
    ordered.push(message);
  }
  return ordered;
}

function wireMessage({ role, parts, name }: Message, flavor: Flavor, seal: Seal): WireMessage | undefined {
  const shown = parts.filter((part) => part.type === "text" || part.type === "attachment");
  const calls = parts.filter((part) => part.type === "tool_call");
  if (shown.length === 0 && calls.length === 0) return undefined;
  if (name && !flavor.names && shown.length > 0) shown.unshift({ type: "text", text: `${name}:` });
  // Every provider takes a string, and not all take parts in every role.
  const content = shown.every((part) => part.type === "text")
    ? shown.map((part) => part.text).join("\n")
    : shown.map((part) => (part.type === "text" ? { type: "text", text: part.text } : wireAttachment(part, flavor)));
  return {
    role: role === "tool" ? "user" : role,
    // OpenAI rejects the brackets of an alias here.
    name: (flavor.names && name?.replace(/[<>]/g, "").replace(/[\s|\\/]/g, "_")) || undefined,
    content: shown.length > 0 ? content : null,
    tool_calls: calls.length > 0 ? wireCalls(calls, parts, flavor, seal) : undefined,
  };
}

function wireCalls(calls: ToolCallPart[], parts: Part[], flavor: Flavor, seal: Seal): object[] {
  return calls.map((call, index) => ({
    id: fittingId(call.id, flavor.toolCallId),
    type: "function",
    function: { name: call.name, arguments: call.arguments || "{}" },
    // Of parallel calls, Gemini signs only the first.
    extra_content:
      flavor.thoughtSignatures && index === 0
        ? { google: { thought_signature: thoughtSignature(parts, seal) } }
        : undefined,
  }));
}

function thoughtSignature(parts: Part[], seal: Seal): string {
  for (const part of parts) {
    const signature = part.type === "thinking" && seal.open(part.signature);
    if (signature) return signature;
  }
  return noThoughtSignature;
}

function wireAttachment({ kind, url, name, detail }: AttachmentPart, flavor: Flavor): object {
  if (kind === "image") return { type: "image_url", image_url: { url, detail } };
  if (kind === "pdf" && flavor.pdfPart === "none") throw cannotAttach("a PDF");
  if (kind === "pdf" && flavor.pdfPart === "document_url") return { type: "document_url", document_url: url };
  const inline = inlineData(url);
  if (!inline) throw cannotAttach(`${kind} by address, only as base64 data`);
  if (kind === "pdf") {
    if (flavor.pdfPart === "image_url") return { type: "image_url", image_url: { url } };
    return { type: "file", file: { filename: name ?? "document.pdf", file_data: url } };
  }
  const subtype = inline.mediaType.replace(/^.*\/(x-)?/, "");
  const format = subtype === "mpeg" ? "mp3" : subtype;
  const audio = flavor.audioPart === "string" ? inline.data : { data: inline.data, format };
  return { type: "input_audio", input_audio: audio };
}
