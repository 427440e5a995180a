import type { ChatRequest } from "./model.ts";

/** An answer's limit where one is needed and neither the caller nor the model's entry gives it. */
export const defaultOutputTokens = 4096;

/** `bytes` of text, and tokens that a template, a tool prompt or an attachment adds whatever the text. */
export type Size = { bytes: number; fixedTokens: number };

const fixed = { request: 32, message: 8, tools: 400, image: 3000 };

/** Audio and PDF cost far fewer tokens than they have bytes. */
const encodedBytesPerToken = 24;

export function sizeOf({ messages, tools, format }: ChatRequest): Size {
  const size = { bytes: 0, fixedTokens: fixed.request + messages.length * fixed.message };
  if (tools.length > 0) size.fixedTokens += fixed.tools;
  if (tools.length > 0 || format.type === "schema") size.bytes += utf8Length(JSON.stringify([tools, format]));
  for (const { parts } of messages) {
    for (const part of parts) {
      if (part.type === "tool_call") size.bytes += part.id.length + part.name.length + utf8Length(part.arguments);
      else if (part.type !== "attachment") size.bytes += utf8Length(part.text);
      else
        size.fixedTokens +=
          fixed.image + (part.kind === "image" ? 0 : Math.ceil(part.url.length / encodedBytesPerToken));
    }
  }
  return size;
}

export function sizeOfTexts(texts: string[]): Size {
  return { bytes: texts.reduce((sum, text) => sum + utf8Length(text), 0), fixedTokens: 2 * texts.length };
}

/** For where no tokenizer is at hand. English prose has about four bytes to a token. */
export function likelyTokens({ bytes, fixedTokens }: Size): number {
  return Math.ceil(bytes / 4) + fixedTokens;
}

/** No tokenizer makes more than a token of a byte. */
export function mostTokens({ bytes, fixedTokens }: Size): number {
  return bytes + fixedTokens;
}

const encoder = new TextEncoder();
const scratch = new Uint8Array(3 * 2 ** 14);

function utf8Length(text: string): number {
  let bytes = 0;
  for (let at = 0; at < text.length; at += 2 ** 14)
    bytes += encoder.encodeInto(text.slice(at, at + 2 ** 14), scratch).written;
  return bytes;
}
