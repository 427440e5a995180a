import { createHash } from "node:crypto";

/** A history may hold another vendor's tool-call ids. A call and its result get the same stand-in. */
export function fittingId(id: string, shape: RegExp): string {
  return shape.test(id) ? id : createHash("sha256").update(id).digest("hex").slice(0, 9);
}

/** The contents of a base64 `data:` URL. */
export function inlineData(url: string): { mediaType: string; data: string } | undefined {
  const match = /^data:([^;,]{1,128})[^,]{0,256};base64,/i.exec(url);
  return match?.[1] ? { mediaType: match[1].toLowerCase(), data: url.slice(match[0].length) } : undefined;
}
