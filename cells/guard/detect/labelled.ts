import type { Span, ValueKind } from "../kinds.ts";
import { countDigits, endOfMatch, matchesAt } from "./characters.ts";
import type { Cue } from "./cues.ts";

/** Groups after a space belong to the value while they are digits, or capitals with digits in or after them. */
const value =
  /(?:\d:(?=\d\d-[a-z]{2}-))?[A-Za-z\d]{1,40}(?:-[a-z]{2}(?=-\d)|[-/._][A-Za-z\d]{0,20}\d[A-Za-z\d]{0,20}|[-/][A-Z]{1,5}\b|-[a-f]{4}\b| ?\/ ?\d{1,10}\b| (?:[A-Z]{1,4} ?)?\d[A-Z\d]{0,15}\b(?![:,]\d|[./]\d\d?[./]\d)){0,9}(?: [A-Z](?![\w'’]| [a-z]{2})(?=[\s.,;)"]|$))?(?![A-Za-z\d])/y;
const unitAfter = / ?(?:[%€$£]|,\d\d\b|,\d{3}\b|(?:eur|usd|gbp|chf|pln|zł|euros?|dollars|mg|ml|kg|km|ms)(?![a-z]))/iy;
const notAnIdentifier =
  /^(?:\d\d?[-./]\d\d?[-./](?:19|20)\d\d|(?:19|20)\d\d-\d\d-\d\d(?:T\d\d)?|\d+\.\d{1,2}|(?:\d+\.){5}.*|L\d+-L\d+|(?:19|20)\d\d ?[-/] ?(?:19|20)\d\d|0x[\da-f]+|\d+(?:st|nd|rd|th|s|px|ms|[kmg]b)|[A-Za-z-]+-\d\.\d.*|\d{1,3}(?:[ ._]\d{3})?(?:[ ._]000)+)$/i;

/** The value after a cue, whatever its checksum: a mistyped identifier still identifies. */
export function labelledValue(text: string, start: number, word: number, cue: Cue): Span | undefined {
  const end = endOfMatch(value, text, word);
  if (end < 0 || matchesAt(unitAfter, text, end)) return undefined;
  const written = text.slice(start, end);
  const type = notAnIdentifier.test(written) ? undefined : kindOf(cue, written, text.charAt(end));
  return type && { start, end, type };
}

function kindOf(cue: Cue, written: string, after: string): ValueKind | undefined {
  const digits = countDigits(written, 0, written.length);
  const marked = cue.numbered || cue.labelled;
  const adjacent = cue.distance === 0;
  switch (cue.role) {
    case "CREDENTIAL":
      return adjacent && /^\d{3,8}$/.test(written) ? "CREDENTIAL" : undefined;
    case "IBAN":
      return digits >= 10 ? "IBAN" : undefined;
    case "CARD":
      if (digits >= 12 && digits <= 19) return "CARD";
      return adjacent && cue.numbered && digits >= 6 ? "RECORD" : undefined;
    case "NATIONAL_ID":
      if (
        adjacent
          ? digits >= 5 || (digits >= 2 && written.length >= 8 && !/[a-z]/.test(written))
          : digits >= 8 || (digits >= 6 && (marked || /[A-Z]/.test(written)))
      )
        return "NATIONAL_ID";
      return undefined;
    case "RECORD":
      return cue.distance <= 1 && digits >= (marked ? 3 : 5) ? "RECORD" : undefined;
    case "subject":
      if (cue.numbered && adjacent) return digits >= 3 && written.length >= 4 ? "RECORD" : undefined;
      if (cue.numbered) return cue.distance <= 2 && digits >= 5 ? "RECORD" : undefined;
      // A colon after it makes it a branch of a switch statement.
      return adjacent && after !== ":" && digits >= (/[A-Z]/.test(written) ? 4 : 6) ? "RECORD" : undefined;
    default:
      return undefined;
  }
}
