import type { Span } from "../kinds.ts";
import { birthDateAt } from "./birth-dates.ts";
import { countDigits, endOfMatch, groupsAt, isDigit, matchesAt } from "./characters.ts";
import { plainWord, roleOf } from "./cue-words.ts";
import { cueBefore } from "./cues.ts";
import { identifierAt } from "./identifiers.ts";
import { ipv4At } from "./ip.ts";
import { labelledValue } from "./labelled.ts";
import { cardAt, domesticAccountAt, ibanAt } from "./payments.ts";
import { isCuedPhone, isInternational, isNational, phoneCandidateAt, phoneSpan } from "./phones.ts";

const maxWordLength = 40;

/** The later part of a decimal, a time, a version or a UUID. */
const continuation = /(?<=\d[-.:]|\b\d{1,3},(?=\d{3}(?![\d-]| \d))|[\da-f]{4}-[\da-f]{4}-)/y;
/** Enough digits lie ahead for one of the longer shapes. */
const substantial = /\d{5}|\d(?:(?: ?[A-Z]{1,3} ?|[ ./()-]{1,3})?\d){5}|\d{1,4}(?:[ ./-]\d{1,4}){2}/y;
/** What must come just before a number of under five digits for it to be looked at. */
export const shortLabel = String.raw`(?:(?:[:=#№°º]|[Nn]r|\b(?:[Nn]o|I[Dd]|id|Az|MRN|CV[VC]|PIN)(?: is)?|[Nn](?:umber|ummer|[uú]m[eé]ro?)(?: ist?| est?)?)[. "']{0,3}|[A-Z]-)`;
const afterLabel = new RegExp(`(?<=${shortLabel})`, "y");
const letterPrefix = /(?<=(?<![A-Za-z\d])((?:[A-Za-z]{1,5}[-_/]){1,3}|[A-Z]{1,3} |[A-Z]{3} (?:nr|numer) ))/y;
const withinDump = /(?<=\b(?:[\da-f]{2} ){3}|Buffer )/y;
const operand = /(?<=[*^%&<=] ?| -|[\w)] [-+/] )\d+(?![ ./()-]{1,2}\d)|\d+ [*/+^%] /y;

/** The value that begins with the word from `start` to `end`, which has a digit in it. */
export function numberAt(text: string, start: number, end: number, previous: Span | undefined): Span | undefined {
  const numeric = isDigit(text.charCodeAt(start));
  if (end - start > maxWordLength) return undefined;
  if (!numeric) {
    if (matchesAt(continuation, text, start)) return undefined;
    return ibanAt(text, start) ?? identifierAt(text, start) ?? wordAt(text, start, end);
  }
  if (matchesAt(continuation, text, start)) {
    return previous?.type === "IP" && previous.end === start - 1 ? ipv4At(text, start) : undefined;
  }
  const birthDate = birthDateAt(text, start);
  if (birthDate) return birthDate;
  if (matchesAt(substantial, text, start)) return longNumberAt(text, start, previous);
  return matchesAt(afterLabel, text, start) ? cuedAt(text, start, prefixStart(text, start)) : undefined;
}

function longNumberAt(text: string, start: number, previous: Span | undefined): Span | undefined {
  const phone = phoneCandidateAt(text, start);
  if (phone && isInternational(phone)) return phoneSpan(text, phone);
  const prefixed = prefixStart(text, start);
  const certain =
    ipv4At(text, start) ??
    (prefixed < start ? (ibanAt(text, prefixed) ?? identifierAt(text, prefixed)) : undefined) ??
    domesticAccountAt(text, start);
  if (certain) return certain;

  const cue = cueBefore(text, prefixed);
  if (phone && cue?.role === "PHONE" && isCuedPhone(text, phone, cue, previous)) return phoneSpan(text, phone);
  const labelled = cue && labelledValue(text, prefixed, start, cue);
  const shaped = cardAt(text, start) ?? (matchesAt(operand, text, start) ? undefined : identifierAt(text, start));
  if (shaped && (!labelled || shaped.type === "CARD" || shaped.end >= labelled.end)) return shaped;
  if (labelled) return labelled;
  if (cue?.role === "postcode" && cue.distance === 0) return undefined;
  const national = phone && isNational(phone) && !matchesAt(withinDump, text, start);
  return phone && (national || isCuedPhone(text, phone, cue, previous)) ? phoneSpan(text, phone) : undefined;
}

const letters = /[A-Za-z]+/y;

/** A word of letters and digits: a cue with its value run on, or a value that a cue comes before. */
function wordAt(text: string, start: number, end: number): Span | undefined {
  const digitsStart = endOfMatch(letters, text, start);
  if (digitsStart - start >= 3 && roleOf(plainWord(text.slice(start, digitsStart)))) {
    const runOn = matchesAt(substantial, text, digitsStart) ? longNumberAt(text, digitsStart, undefined) : undefined;
    if (runOn) return runOn;
  }
  if (end - start < 6 && countDigits(text, start, end + 8) < 3) return undefined;
  return cuedAt(text, start, prefixStart(text, start));
}

function cuedAt(text: string, word: number, start: number): Span | undefined {
  const cue = cueBefore(text, start);
  return cue && labelledValue(text, start, word, cue);
}

/** Takes in letters such as the "AB" of "AB-1234" or "AB 123456", unless they are the cue. */
function prefixStart(text: string, start: number): number {
  const prefix = groupsAt(letterPrefix, text, start)?.[1];
  if (prefix === undefined) return start;
  const role = roleOf(plainWord(prefix.replace(/(?: .*|.)$/, "")));
  const isCue = role !== undefined && (role !== "filler" || /^(?:IS|[a-z]+).$/.test(prefix));
  return isCue ? start : start - prefix.length;
}
