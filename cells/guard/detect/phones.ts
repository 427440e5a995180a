import type { Span } from "../kinds.ts";
import { countDigits, endOfMatch, groupsAt, isDigit, matchesAt } from "./characters.ts";
import type { Cue } from "./cues.ts";

const lead = /(?<=(\(\+|\+ ?\(?|\())/y;
const groups = /\d{1,15}(?:(?:\)[ .-]?|[ .-]?\(| ?[-/] ?|- |[ .])\d{1,12}){0,8}(?!\d)/y;
const extension = /,? ?(?:x|ext\.?|extension|poste|wew\.?|int\.?|DW) ?\d{1,6}\b/iy;
const labelAfter = /[ -]{0,3}\(?(?:office|home|work|mobile|cell|fax|phone|tel|direct)\b/iy;
const listed = /^ ?(?:[,/;-]|or|and|y|o|ou|et|oder|und|lub)? ?$/;
const runsOn = /\w|[.:]\d|,\d\d(?![\d.,/-])/y;
const unitAfter = / ?(?:[%€$£]|(?:eur|usd|gbp|chf|pln|zł|francs|dollars|euros?|km|kg|frf)(?![a-z]))/iy;

const date =
  /^(?:\d\d?[-./]\d\d?[-./](?:19|20)\d\d|(?:19|20)\d\d[-./]\d\d?[-./]\d\d?|\d\d[-./]\d\d[-./]\d\d(?![-./]))(?!\d)|^[12]\d{3} ?[-/] ?[12]\d{3}$/;
const amount = /^[1-9]\d{0,2}(?:[ .]\d{3})+$|^\d+\.\d+$|^\d{1,3}(?:\.\d{1,3}){3}$/;

/** National ways of writing a number that little else shares. */
const national = new RegExp(
  `^(?:${[
    /(?:1[ .-]?|001-)?(?:\(\d{3}\)[ -]?\d{3}[ .-]?|[2-9]\d\d\.\d{3}\.|[2-9]\d\d[ /]\d{3}[ -])\d{4}/,
    /(?:1[ -]|001-)?\d{3}-\d{3}-\d{4}/,
    /0[1-9](?:[ .-]\d\d){4}/,
    /\(0?[1-9]\d{1,4}\)[ -]?\d{2,8}(?:[ -]\d{2,4}){0,3}/,
    /0[1-9]\d{0,3}(?: ?[/-] ?| )(?:\d{5,8}(?:-\d{1,4})?|\d{2,4}(?:[ -]\d{2,5}){1,3})/,
    /0(?:[67]\d{8}|7\d{9}|1[5-7]\d{8,9})/,
    /(?:[34][48] )?[4-9]\d\d[ -]\d{3}[ -](?!000)\d{3}/,
    /[6-9]\d\d(?: \d\d){3}/,
    /[1-9]\d[ -]\d{3}[ -]\d\d[ -]\d\d/,
    /3\d\d \d{3} \d{4}/,
  ]
    .map((shape) => shape.source)
    .join("|")})$`,
);

export type PhoneCandidate = { start: number; end: number; written: string; digits: number };

/** The run of digit groups at `at`, with its plus sign or bracket, if it is as long as a phone number. */
export function phoneCandidateAt(text: string, at: number): PhoneCandidate | undefined {
  let end = endOfMatch(groups, text, at);
  if (end < 0) return undefined;
  // What follows a number after a space may be the next number, a time or an amount.
  let digits = countDigits(text, at, end);
  while (digits > 15 || (matchesAt(runsOn, text, end) && !matchesAt(extension, text, end))) {
    do if (isDigit(text.charCodeAt(--end))) digits--;
    while (end > at && !(text.charCodeAt(end) === 0x20 && isDigit(text.charCodeAt(end - 1))));
    if (end === at) return undefined;
  }
  if (digits < 6 || matchesAt(unitAfter, text, end)) return undefined;
  const before = groupsAt(lead, text, at)?.[1] ?? "";
  const unclosed = before.startsWith("(") && !text.slice(at, end).includes(")");
  const start = at - before.length + (unclosed ? 1 : 0);
  const written = text.slice(start, end);
  return date.test(written) ? undefined : { start, end, written, digits };
}

export function isInternational({ written, digits }: PhoneCandidate): boolean {
  if (/^00[1-9]\d{0,2}[ (-]/.test(written)) return digits >= 10;
  if (!/^\(?\+ ?\(?[1-9]/.test(written) || /^\+ ?\d+\.\d+$(?<!\+\d{1,3}\.\d{9,11})|^\+ \d+$/.test(written))
    return false;
  return digits >= (/[ .-]/.test(written) ? 8 : 10);
}

export function isNational({ written, digits }: PhoneCandidate): boolean {
  return digits >= (written.startsWith("(") ? 8 : 9) && digits <= 13 && national.test(written);
}

/** Whether the words around the digits, or a phone number just before them, make them one. */
export function isCuedPhone(
  text: string,
  phone: PhoneCandidate,
  cue: Cue | undefined,
  previous: Span | undefined,
): boolean {
  if (cue?.role === "PHONE" && cue.distance === 0)
    return cue.labelled || cue.numbered || !/[ .]000$/.test(phone.written);
  if (phone.digits < 7 || (amount.test(phone.written) && (phone.digits !== 9 || /000$/.test(phone.written))))
    return false;
  const grouped = /\D/.test(phone.written);
  if (cue?.role === "PHONE") return grouped || phone.digits >= 9;
  if (cue?.role === "contact")
    return (
      cue.distance <= (grouped ? 2 : 0) &&
      (grouped || phone.digits >= 8) &&
      !/[(=]/.test(text.slice(phone.start - 2, phone.start))
    );
  if (previous?.type === "PHONE" && phone.start - previous.end < 7)
    return listed.test(text.slice(previous.end, phone.start));
  return matchesAt(labelAfter, text, phone.end);
}

export function phoneSpan(text: string, { start, end }: PhoneCandidate): Span {
  return { start, end: Math.max(end, endOfMatch(extension, text, end)), type: "PHONE" };
}
