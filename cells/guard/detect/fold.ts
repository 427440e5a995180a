import type { Span } from "../kinds.ts";
import { endOfMatch } from "./characters.ts";
import { Seeker } from "./seeker.ts";

/** Text with its disguises taken off, and what it takes to find the way back. */
export type Folded = {
  text: string;
  /** For each change of length: twice the folded offset after it, plus one if it left nothing behind. */
  marks: number[];
  /** How far the original is ahead from the same mark on. */
  shifts: number[];
};

// Only these are looked at closely. The search for wide ones costs nothing in text that V8 holds as Latin-1.
const narrowSuspects = ["%", "\\", "\xa0", "\xad", "\x1b"];
const wideSuspect = /[\u0300-\uffff](?<![\u0370-\u061b\u3165-\ua61f\uac00-\ud7ff])/g;
const disguised =
  /[\p{Default_Ignorable_Code_Point}\p{Zs}\p{Zl}\p{Zp}\p{Pd}\p{Nd}\u2212\u2024\ufe50-\ufe6b\uff01-\uff5e]/uy;
const invisible = /\p{Default_Ignorable_Code_Point}/u;
const digit = /\p{Nd}/u;
const accents = /[\u0300-\u034e]{1,8}/y;
const backslashes = /\\+(?:u[dD][89abAB][\da-fA-F]{2}\\{1,8}u[dD][c-fC-F][\da-fA-F]{2}|u[\da-fA-F]{4}|[nrtbf"/])?/y;
const percent =
  /%(?:25)?(?:0[9ad]|2[\da-f]|3[a-f]|40|5[b-f]|7[b-e])|%[cd][\da-f]%[89ab][\da-f]|%e[\da-f](?:%[89ab][\da-f]){2}/iy;
const colour = /.\[[\d;]{0,20}m/y;
const shortEscapes: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: " ", f: " " };

/** Bounded by the few thousand characters that `disguised` matches. */
const plainForms = new Map<string, string>();

export function fold(original: string): Folded {
  const folded: Folded = { text: original, marks: [], shifts: [] };
  let text = "";
  let copied = 0;
  const narrow = new Seeker(original, narrowSuspects);
  let wide = -1;
  for (let from = 0; from < original.length; ) {
    if (wide < from) {
      wide = endOfMatch(wideSuspect, original, from) - 1;
      if (wide < 0) wide = original.length;
    }
    const at = Math.min(narrow.next(from), wide);
    const change = at < original.length ? changeAt(original, at, copied) : undefined;
    from = change?.end ?? at + 1;
    if (!change) continue;
    text += original.slice(copied, change.start) + change.plain;
    copied = change.end;
    if (change.plain.length === change.end - change.start) continue;
    folded.marks.push(text.length * 2 + (change.plain === "" ? 1 : 0));
    folded.shifts.push(copied - text.length);
  }
  if (copied > 0) folded.text = text + original.slice(copied);
  return folded;
}

/** The spans in the original's offsets. None of them cuts an escape sequence or a surrogate pair. */
export function unfold(folded: Folded, spans: Span[]): Span[] {
  return spans.map((span) => {
    const start = span.start - (splitsPair(folded.text, span.start) ? 1 : 0);
    const end = span.end + (splitsPair(folded.text, span.end) ? 1 : 0);
    return { start: start + shiftAt(folded, start * 2 + 1), end: end + shiftAt(folded, end * 2), type: span.type };
  });
}

function splitsPair(text: string, at: number): boolean {
  return at > 0 && (text.codePointAt(at - 1) ?? 0) > 0xffff;
}

function shiftAt({ marks, shifts }: Folded, mark: number): number {
  let low = 0;
  let high = marks.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((marks[middle] ?? 0) <= mark) low = middle + 1;
    else high = middle;
  }
  return low === 0 ? 0 : (shifts[low - 1] ?? 0);
}

type Change = { start: number; end: number; plain: string };

function changeAt(text: string, at: number, copied: number): Change | undefined {
  const code = text.charCodeAt(at);
  if (code === 0x1b) {
    const end = endOfMatch(colour, text, at);
    return end > at ? { start: at, end, plain: "" } : undefined;
  }
  const pattern =
    code === 0x5c ? backslashes : code === 0x25 ? percent : code >= 0x300 && code < 0x34f ? accents : disguised;
  pattern.lastIndex = at;
  if (!pattern.test(text)) return undefined;
  const end = pattern.lastIndex;
  const written = text.slice(at, end);
  if (pattern === accents) {
    const composed =
      at > copied
        ? text
            .slice(at - 1, end)
            .normalize("NFC")
            .charAt(0)
        : "";
    return /\p{L}/u.test(composed) ? { start: at - 1, end, plain: composed } : { start: at, end, plain: "" };
  }
  // A long dash between words is punctuation; as a hyphen it would join them.
  if ((code === 0x2014 || code === 0x2015) && !digit.test(text.charAt(end))) return undefined;
  if (pattern === disguised) return { start: at, end, plain: plainForm(written) };
  const meant = pattern === percent ? percentDecoded(written) : unescaped(written);
  disguised.lastIndex = 0;
  return { start: at, end, plain: disguised.test(meant) ? plainForm(meant) : meant };
}

function unescaped(written: string): string {
  const last = written.charAt(written.length - 1);
  if (!written.includes("u")) return shortEscapes[last] ?? last;
  const units = written.split("u").slice(1);
  return String.fromCharCode(...units.map((unit) => Number.parseInt(unit, 16)));
}

function percentDecoded(written: string): string {
  // Overlong forms and lone surrogates are not UTF-8.
  if (/^%(?:c[01]|e0%[89]|ed%[ab])/i.test(written)) return written;
  return decodeURIComponent(written.replace(/^%25(?=.)/, "%"));
}

function plainForm(character: string): string {
  let plain = plainForms.get(character);
  if (plain === undefined) {
    plain = workOutPlainForm(character);
    plainForms.set(character, plain);
  }
  return plain;
}

function workOutPlainForm(character: string): string {
  if (invisible.test(character)) return "";
  if (/\p{Zs}/u.test(character)) return " ";
  if (/[\p{Zl}\p{Zp}]/u.test(character)) return "\n";
  if (/[\p{Pd}\u2212]/u.test(character)) return "-";
  if (!digit.test(character)) return character.normalize("NFKC");
  // Unicode lays out every script's digits in order from zero.
  const code = character.codePointAt(0) ?? 0;
  let zero = code;
  while (digit.test(String.fromCodePoint(zero - 1))) zero--;
  return String((code - zero) % 10);
}
