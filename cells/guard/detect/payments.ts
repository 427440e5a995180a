import { countrySpecs } from "ibantools";
import { luhnChecksumValidate, mod97base10Validate } from "stdnum/lib/cjs/util/checksum.js";
import type { Span } from "../kinds.ts";
import { endOfMatch, isAsciiLetterOrDigit, matchesAt } from "./characters.ts";
import { cueBefore } from "./cues.ts";

const ibanHead = /[A-Za-z]{2} ?\d\d[ -]?[A-Za-z\d]{3}/y;
const polishAccount = /\d\d(?: ?\d{4}){6}(?!\w)/y;

const issuer = /[3-6]|2[2-7]/y;
const cardShapes = [
  /\d{4}([ -])\d{4}\1\d{4}\1\d{4}\1\d{3}(?!\w)/y,
  /\d{4}([ .-]| {2}| - )\d{4}\1\d{4}\1\d{3,4}(?!\w|-\d)/y,
  /\d{4}([ -])\d{6}\1\d{4,5}(?!\w)/y,
  /(?:\d{14,16}|4\d{12}|6\d{18})(?!\w|\.\d)/y,
];

export function ibanAt(text: string, start: number): Span | undefined {
  if (!matchesAt(ibanHead, text, start)) return undefined;
  const spec = countrySpecs[text.slice(start, start + 2).toUpperCase()];
  if (!spec?.chars) return undefined;
  let end = start;
  for (let count = 0; count < spec.chars; count++, end++) {
    if (" -".includes(text.charAt(end))) end++;
    if (!isAsciiLetterOrDigit(text.charCodeAt(end))) return undefined;
  }
  if (isAsciiLetterOrDigit(text.charCodeAt(end))) return undefined;
  const iban = text.slice(start, end).replace(/[ -]/g, "").toUpperCase();
  return hasIbanChecksum(iban) || cueBefore(text, start)?.role === "IBAN" ? { start, end, type: "IBAN" } : undefined;
}

/** Polish account numbers are IBANs written without the country. */
export function domesticAccountAt(text: string, start: number): Span | undefined {
  const end = endOfMatch(polishAccount, text, start);
  if (end < 0 || !hasIbanChecksum(`PL${text.slice(start, end).replaceAll(" ", "")}`)) return undefined;
  return { start, end, type: "IBAN" };
}

function hasIbanChecksum(iban: string): boolean {
  return mod97base10Validate(iban.slice(4) + iban.slice(0, 4));
}

export function cardAt(text: string, start: number): Span | undefined {
  if (!matchesAt(issuer, text, start)) return undefined;
  for (const shape of cardShapes) {
    const end = endOfMatch(shape, text, start);
    if (end >= 0 && luhnChecksumValidate(text.slice(start, end).replace(/\D/g, "")))
      return { start, end, type: "CARD" };
  }
  return undefined;
}
