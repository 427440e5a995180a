import type { Span } from "../kinds.ts";
import { endOfMatch, isWordUnit, matchesAt } from "./characters.ts";

const maxLocalLength = 128;

const asciiDomain =
  /(?:[a-z\d][a-z\d-]{0,62}\.){1,8}(?:xn--[a-z\d-]{2,59}|[a-z]{2,24})(?![\w\xc0-\u1fff]|\.[\xc0-\u1fff])/iy;
const anyDomain =
  /(?:[\p{L}\p{N}][\p{L}\p{M}\p{N}-]{0,62}\.){1,8}(?:[a-zA-Z]{2,24}(?![a-zA-Z\u00c0-\u024f])|[\p{L}\p{M}]{2,24})/uy;
const unspacedLetter = /[\p{L}\p{M}]/uy;

/** Image densities, Git remotes and matrix products have the shape of an address. */
const lookalike = /@\d(?:\.\d)?x\.(?:png|jpe?g|gif|webp|svg|avif)\b|(?<=\bgit)@[\w.-]{1,80}[:/]|@[\w.]{1,80}\(\)/y;

export function emailAround(text: string, at: number): Span | undefined {
  const start = localStart(text, at);
  if (start === at) return undefined;
  let end = endOfMatch(asciiDomain, text, at + 1);
  if (end < 0) end = endOfMatch(anyDomain, text, at + 1);
  return end < 0 || matchesAt(lookalike, text, at) ? undefined : { start, end, type: "EMAIL" };
}

function localStart(text: string, at: number): number {
  const limit = Math.max(0, at - maxLocalLength);
  let start = at;
  // In a script without spaces, a Latin address begins where the script changes.
  if (at > 0 && !isWordUnit(text.charCodeAt(at - 1))) {
    while (start > limit && matchesAt(unspacedLetter, text, start - 1)) start--;
  }
  while (start > limit && isLocalUnit(text, start - 1)) start--;
  while (start < at && ".'-+%".includes(text.charAt(start))) start++;
  return start;
}

function isLocalUnit(text: string, at: number): boolean {
  if (isWordUnit(text.charCodeAt(at))) return true;
  const character = text.charAt(at);
  if (character === "'" || character === "’") return isWordUnit(text.charCodeAt(at - 1));
  return character === "." ? text.charAt(at - 1) !== "." : "_-+%".includes(character);
}
