import type { Span } from "../kinds.ts";
import { assignedSecret, spokenSecret, urlPassword } from "./assigned-secrets.ts";
import { endOfMatch, isAsciiLetterOrDigit, isDigit } from "./characters.ts";
import { emailAround } from "./email.ts";
import { ipv6Around } from "./ip.ts";
import { keyAt, privateKeyAt } from "./keys.ts";
import { numberAt, shortLabel } from "./numbers.ts";
import { Seeker } from "./seeker.ts";

/** What follows the first digit of a year, a range of years, an amount, a share or a count with no date in sight. */
const plainEndings = [
  /\d{3}(?:-\d\d(?:\d\d)?(?<=[12]\d{3}-\d+))?s?/,
  /\d{0,2}(?:,\d{3}){1,4}/,
  /\d\d|\d?%|\d?\.\d\d?(?=%| [a-z])/,
  /\d?(?:th|st|nd|rd)?(?=[ -][a-z]\D{24})(?<![A-Z][a-z]{2,8}\.? (?:the )?\w{1,4})(?! of [A-Z])/,
].map((ending) => ending.source);
const plainNumber = String.raw`(?:${plainEndings.join("|")})(?![\w@]|[ ./()-]{1,3}[A-Z]{0,3} ?\d)`;
const laterPart = String.raw`\d\.\d|\d,\d(?=\d\d[,. ]\D)|\b[12]\d{3}-\d`;

const alarms = [
  "(?<=[:=@])",
  String.raw`(?<=[-_])(?=[\w-]{12}|----BEGIN)`,
  String.raw`(?<=[A-Za-z]\d)`,
  String.raw`(?<=\d)(?<!${laterPart})(?:(?!${plainNumber})|(?<=${shortLabel}\d))`,
];

/**
 * Nearly every value holds one of these signs, and prose holds few. Each return from a regular expression costs as
 * much as scanning dozens of characters, so the commonest false alarms are dismissed within it.
 */
const trigger = new RegExp(String.raw`[-\d:=@_](?<!\d\d)(?:${alarms.join("|")})`, "g");

/** Keys that may have no digit near their start. */
const keyOpenings = ["AKIA", "ASIA", "AIza", "SG."];

/** From the words for password, each by its rarest letter. */
const passwordEndings = ["wo", "passe ", "ña ", "ło "];

const restOfWord = /[A-Za-z\d]*/y;

/**
 * All the kinds that have a shape or a label, in folded text. Every look around a trigger is bounded or is never
 * repeated, which keeps the time linear. The spans may overlap.
 */
export function scan(text: string): Span[] {
  const spans: Span[] = [];
  let from = 0;
  for (let at = endOfMatch(trigger, text, 0) - 1; at >= 0; at = endOfMatch(trigger, text, from) - 1) {
    const code = text.charCodeAt(at);
    const end = isDigit(code) ? endOfMatch(restOfWord, text, at) : at + 1;
    const span = isDigit(code) ? aroundDigit(text, at, end, spans.at(-1)) : aroundSign(text, at);
    from = end;
    if (!span) continue;
    spans.push(span);
    // What follows a password in a URL is a host, not the rest of an email address.
    from = Math.max(end, span.end + (code === 0x3a && text.charAt(span.end) === "@" ? 1 : 0));
  }
  scanFrom(keyOpenings, keyAt, text, spans);
  scanFrom(passwordEndings, spokenSecret, text, spans);
  return spans;
}

function aroundDigit(text: string, at: number, end: number, previous: Span | undefined): Span | undefined {
  const start = wordStart(text, at);
  return (start < at || end - at > 15 ? keyAt(text, start) : undefined) ?? numberAt(text, start, end, previous);
}

function aroundSign(text: string, at: number): Span | undefined {
  switch (text.charAt(at)) {
    case "@":
      return emailAround(text, at);
    case "=":
      return assignedSecret(text, at);
    case ":":
      return urlPassword(text, at) ?? ipv6Around(text, at) ?? assignedSecret(text, at);
    default:
      return privateKeyAt(text, at) ?? keyAt(text, wordStart(text, at));
  }
}

function scanFrom(
  needles: string[],
  find: (text: string, at: number) => Span | undefined,
  text: string,
  spans: Span[],
): void {
  const seeker = new Seeker(text, needles);
  for (let at = seeker.next(0); at < text.length; ) {
    const span = find(text, at);
    if (span) spans.push(span);
    at = seeker.next(span?.end ?? at + 1);
  }
}

function wordStart(text: string, at: number): number {
  let start = at;
  while (start > 0 && isAsciiLetterOrDigit(text.charCodeAt(start - 1))) start--;
  return start;
}
