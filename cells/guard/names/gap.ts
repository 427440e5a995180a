import { characters, markOf, NEWLINE, SPACE } from "./characters.ts";

// What stands between two words, in 14 bits: four flags, the last mark, and the first mark.
export const SPACED = 1;
export const BROKEN = 2;
/** Several spaces, as between columns. */
export const WIDE = 4;
export const BLANK_LINE = 8;

export const lastMark = (gap: number): number => (gap >> 4) & 31;
export const firstMark = (gap: number): number => gap >> 9;

export const DOT = markOf(".");
export const COMMA = markOf(",");
export const COLON = markOf(":");
export const HYPHEN = markOf("-");
export const APOSTROPHE = markOf("'");
export const SLASH = markOf("/");
export const QUOTE = markOf('"');
export const BRACKET = markOf("(");
export const BRACE = markOf("{");
export const EQUALS = markOf("=");
export const UNDERSCORE = markOf("_");
export const AT = markOf("@");
export const HASH = markOf("#");
export const DASH = markOf("–");
export const ORDINAL = markOf("º");

function scanGap(text: string, start: number, end: number): number {
  let flags = 0;
  let first = 0;
  let last = 0;
  let previous = 0;
  for (let at = start; at < end; at++) {
    const code = text.charCodeAt(at);
    const mark = characters[code] ?? 0;
    if (mark === SPACE) flags |= previous === SPACE ? SPACED | WIDE : SPACED;
    else if (mark !== NEWLINE) {
      first ||= mark;
      last = mark;
    } else if (code !== 13 || text.charCodeAt(at + 1) !== 10) flags |= flags & BROKEN ? BLANK_LINE : BROKEN;
    previous = mark;
  }
  return flags | (last << 4) | (first << 9);
}

const table = characters;
const UNSETTLED = -1;

/** Gaps of one character, then of two, by the marks at their ends. Two line breaks may be one ("\r\n") or two. */
const shortGaps = new Int16Array(2048).fill(UNSETTLED);
const samples = [..." \n.,:-'/\"()_!?;"];
for (const first of samples) {
  for (const gap of [first, ...samples.map((last) => first + last)]) {
    if (gap !== "\n\n") shortGaps[shortKey(gap, 0, gap.length)] = scanGap(gap, 0, gap.length);
  }
}

function shortKey(text: string, start: number, end: number): number {
  return (
    ((end - start - 1) << 10) | ((table[text.charCodeAt(start)] ?? 0) << 5) | (table[text.charCodeAt(end - 1)] ?? 0)
  );
}

export function readGap(text: string, start: number, end: number): number {
  const gap = end > start && end - start <= 2 ? (shortGaps[shortKey(text, start, end)] ?? UNSETTLED) : UNSETTLED;
  return gap === UNSETTLED ? scanGap(text, start, end) : gap;
}
