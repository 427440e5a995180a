import { isUtf8 } from "node:buffer";
import type { Message, Part } from "../../cells/turn/message.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";

export function textPart(text: string): Part {
  return { type: "text", text };
}

/** None, if there is neither text nor signature. */
export function thinkingParts(text: string | null | undefined, signature: string | null | undefined): Part[] {
  return text || signature ? [{ type: "thinking", text: text ?? "", signature: signature || undefined }] : [];
}

/** A result's text is one part, and its attachments follow it. */
export function toolMessage(callId: string, content: Part[], isError?: boolean): Message {
  const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  const attachments = content.filter(({ type }) => type === "attachment");
  return { role: "tool", parts: [{ type: "tool_result", callId, text, isError }, ...attachments] };
}

/** A document that is text becomes text, so that the guards read it and any model can. */
export function documentPart(text: string, ...headings: (string | null | undefined)[]): Part {
  return textPart([...headings.filter(Boolean), text].join("\n\n"));
}

const base64Url = /^data:([^;,]{0,128})(?:;[^;,]{1,128}){0,4}?;base64,/i;
const textTypes = /^(text\/.+|application\/(json|xml|yaml))$/;

/** OpenAI's `file_data`: a `data:` URL, or the bare base64 of a PDF. */
export function filePart(data: string, name: string | undefined): Part {
  const url = data.startsWith("JVBER") ? `data:application/pdf;base64,${data}` : data;
  const [head = "", type = ""] = base64Url.exec(url)?.map((found) => found.toLowerCase()) ?? [];
  if (type === "application/pdf") return { type: "attachment", kind: "pdf", url, name };
  if (textTypes.test(type)) return documentPart(textOf(Buffer.from(url.slice(head.length), "base64")), name);
  const recovery = "Send a PDF or a text file as a base64 data: URL.";
  throw new Fault(
    notice("unsupported_attachment", "A file is neither PDF nor text.", { param: "file_data", recovery }),
  );
}

/** In another encoding, a model could read what the guards could not. */
function textOf(bytes: Buffer): string {
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  const more = { param: "file_data", recovery: "Save the file as UTF-8." };
  throw new Fault(notice("unsupported_attachment", "A text file is not UTF-8.", more));
}
