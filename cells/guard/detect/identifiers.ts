import { validate as belgian } from "stdnum/lib/cjs/be/nn.js";
import { validate as swiss } from "stdnum/lib/cjs/ch/ssn.js";
import { validate as germanTax } from "stdnum/lib/cjs/de/idnr.js";
import { validate as germanPension } from "stdnum/lib/cjs/de/svnr.js";
import { validate as spanishDni } from "stdnum/lib/cjs/es/dni.js";
import { validate as spanishNie } from "stdnum/lib/cjs/es/nie.js";
import { validate as spanishNss } from "stdnum/lib/cjs/es/nss.js";
import { validate as finnish } from "stdnum/lib/cjs/fi/hetu.js";
import { validate as frenchTax } from "stdnum/lib/cjs/fr/nif.js";
import { validate as frenchNir } from "stdnum/lib/cjs/fr/nir.js";
import { validate as italian } from "stdnum/lib/cjs/it/codicefiscale.js";
import { validate as dutch } from "stdnum/lib/cjs/nl/bsn.js";
import { validate as polishTax } from "stdnum/lib/cjs/pl/nip.js";
import { validate as pesel } from "stdnum/lib/cjs/pl/pesel.js";
import { validate as portuguese } from "stdnum/lib/cjs/pt/cc.js";
import { validate as swedish } from "stdnum/lib/cjs/se/personnummer.js";
import { weightedSum } from "stdnum/lib/cjs/util/checksum.js";
import type { Span } from "../kinds.ts";
import { endOfMatch, matchesAt } from "./characters.ts";

type Check = (value: string) => boolean;

const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

function by(validate: (value: string) => { isValid: boolean }, clean = bare): Check {
  return (value) => {
    // The library makes an Error for each refusal, and the stack trace would cost many times the check.
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 0;
    try {
      return validate(clean(value)).isValid;
    } finally {
      Error.stackTraceLimit = limit;
    }
  };
}

function bare(value: string): string {
  return value.replace(/[ ./-]/g, "");
}

function sumOf(value: string, weights: number[], modulus: number): number {
  return weightedSum(value, { alphabet, weights, modulus });
}

const byShapeAlone: Check = () => true;
// In these two, the separator gives the century.
const swedishNumber = by(swedish, String);
const finnishNumber = by(finnish, String);
const nhsNumber: Check = (value) => sumOf(bare(value), [10, 9, 8, 7, 6, 5, 4, 3, 2, 1], 11) === 0;
const polishCard: Check = (value) => sumOf(bare(value), [7, 3, 1, 9, 7, 3, 1, 7, 3], 10) === 0;
const polishPassport: Check = (value) => sumOf(bare(value), [7, 3, 9, 1, 7, 3, 1, 7, 3], 10) === 0;
const germanCard: Check = (value) => sumOf(value.slice(0, 9), [7, 3, 1, 7, 3, 1, 7, 3, 1], 10) === Number(value[9]);
const germanHealth: Check = (value) => {
  const digits = String(value.charCodeAt(0) - 64).padStart(2, "0") + value.slice(1, 9);
  const sum = [...digits].reduce(
    (total, one, index) => total + (index % 2 ? ((2 * Number(one)) % 10) + Math.floor(Number(one) / 5) : Number(one)),
    0,
  );
  return sum % 10 === Number(value[9]);
};

/** Identifiers whose shape and checksum together are rare enough to need no cue. */
const shapes: [RegExp, Check][] = [
  [/(?!000|666)\d{3}[- ](?!00)\d\d[- ](?!0000)\d{4}/, byShapeAlone], // US SSN and ITIN
  [/[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]/, byShapeAlone], // UK NINO
  [/\d{3} \d{3} \d{4}/, nhsNumber],
  [/\d{11}/, by(pesel)],
  [/\d\d ?\d{3} ?\d{3} ?\d{3}/, by(germanTax)],
  [/\d\d ?\d{6} ?[A-Z] ?\d\d ?\d/, by(germanPension)],
  [/[A-Z]\d{9}/, germanHealth],
  [/[CFGHJKLMNPRTVWXY][\dCFGHJKLMNPRTVWXYZ]{8}\d/, germanCard],
  [/[12][ .]?\d\d[ .]?\d\d[ .]?\d[\dAB][ .]?\d{3}[ .]?\d{3}[ .]?\d\d/, by(frenchNir)],
  [/[0-3]\d \d\d \d{3} \d{3} \d{3}/, by(frenchTax)],
  [/\d\d\.?\d{3}\.?\d{3}[ -]?[A-Z]/, by(spanishDni)],
  [/[XYZ][ -]?\d{7}[ -]?[A-Z]/, by(spanishNie)],
  [/\d\d[ /-]\d{8}[ /-]\d\d/, by(spanishNss)],
  [/\d{3}[ -]\d{3}[ -]\d\d[ -]\d\d|\d{3}-\d\d-\d\d-\d{3}|PL ?\d{10}|[2-9]\d{9}/, by(polishTax)],
  [/[A-Z]{3} ?\d{6}/, polishCard],
  [/[A-Z]{2} ?\d{7}/, polishPassport],
  [/[A-Z]{6}[\dL-V]{2}[A-EHLMPRST][\dL-V]{2}[A-Z][\dL-V]{3}[A-Z]/, by(italian)],
  [/\d{4}\.\d\d\.\d{3}/, by(dutch)],
  [/\d\d\.\d\d\.\d\d-\d{3}\.\d\d/, by(belgian)],
  [/\d{8} ?\d ?[A-Z]{2}\d/, by(portuguese)],
  [/(?:19|20)?\d{6}[-+]\d{4}/, swedishNumber],
  [/756\.?\d{4}\.?\d{4}\.?\d\d/, by(swiss)],
  [/\d{6}[-+A]\d{3}[\dA-Y]/, finnishNumber],
];

const whole = (source: string): RegExp => new RegExp(String.raw`(?:${source})(?![A-Za-z\d]|[-.,]\d)`, "y");
const identifiers = shapes.map(([shape, check]) => ({ pattern: whole(shape.source), check }));
const anyIdentifier = whole(shapes.map(([shape]) => shape.source).join("|"));

export function identifierAt(text: string, start: number): Span | undefined {
  if (!matchesAt(anyIdentifier, text, start)) return undefined;
  for (const { pattern, check } of identifiers) {
    const end = endOfMatch(pattern, text, start);
    if (end >= 0 && check(text.slice(start, end))) return { start, end, type: "NATIONAL_ID" };
  }
  return undefined;
}
