import type { Span, ValueKind } from "../kinds.ts";
import { isWordEdge } from "./characters.ts";
import { fold, unfold } from "./fold.ts";
import { Lexicon } from "./lexicon.ts";
import { mergeSpans } from "./merge.ts";

/** Anything longer is a key or a token, which its shape gives away wherever it stands. */
const maxValueLength = 256;

/** Up to here, a native search for each value is faster than one pass for all. */
const fewValues = 40;

/** Parts of names that are also everyday capitalised words, and so need context of their own each time. */
const everydayWords = new Set(
  `The And Van Von Der Den Del Des Los Las Dos Das Les Ben Don San Santa Saint Sir Lord Lady Mrs Miss Mme Mlle Herr Frau
  Dra Prof Doctor Doktor Junior Senior Pan Pani January March April May June July August Mai Juni Juli Mars Avril Abril
  Mayo Julio Domingo Sunday Monday Friday Montag Freitag Sonntag Will Mark Bill Grant Hope Grace Faith Joy Rose Page
  King Queen Prince Pope Bishop Church Judge Major General Young Long Short Little Small Best Good Day Black White Green
  Brown Gray Grey Red Blue Gold Silver North South East West New Hall Hill Park Street Lane Field Wood Stone Bridge
  House Bank Price Cash Law Case Love Man Can Art Max Min Key Read Rich Chase Drew Sue Pat Rob Ray Summer Winter Spring
  Sommer Herbst Mann Kind Klein Groß Lang Kurz Jung Alt Neu Weiß Schwarz Braun Berg Wald Stein Haus Kraft Recht Ernst
  Bauer Richter Kaiser König Meister Petit Grand Blanc Noir Bon Cour Roi Paris France Pierre Cruz Luz Paz Sol Mar Real
  Calle Plaza Campo Casa Grande Bueno Blanco Rey Dolores Salud English French German Christian Jordan Georgia Virginia
  Washington London Berlin Madrid Test User Admin Data Code Name`.split(/\s+/),
);

/**
 * Adds every other whole-word occurrence of a value that was found once, in any of the texts: context may give a
 * value away in one message and be absent from the next.
 */
export function spreadValues(texts: string[], spans: Span[][]): Span[][] {
  const values = new Map<string, ValueKind>();
  texts.forEach((text, index) => {
    for (const { start, end, type } of spans[index] ?? []) {
      if (end - start <= maxValueLength) collect(values, fold(text.slice(start, end)).text, type);
    }
  });
  if (values.size === 0) return texts.map((_, index) => [...(spans[index] ?? [])]);
  const lexicon = values.size > fewValues ? new Lexicon(values) : undefined;
  return texts.map((text, index) => {
    const folded = fold(text);
    const known = spans[index] ?? [];
    const found = lexicon?.find(folded.text) ?? searchEach(values, folded.text);
    return mergeSpans([known, outside(known, unfold(folded, found))]);
  });
}

function searchEach(values: Map<string, ValueKind>, text: string): Span[] {
  const spans: Span[] = [];
  for (const [value, type] of values) {
    for (let start = text.indexOf(value); start >= 0; ) {
      const end = start + value.length;
      const whole = isWordEdge(text, start) && isWordEdge(text, end);
      if (whole) spans.push({ start, end, type });
      let from = whole ? end : start + 1;
      while (!isWordEdge(text, from)) from++;
      start = text.indexOf(value, from);
    }
  }
  return spans.sort((a, b) => a.end - b.end);
}

function collect(values: Map<string, ValueKind>, value: string, type: ValueKind): void {
  if (values.get(value) === type) return;
  if (isDistinctive(value, type) && values.get(value) !== "CREDENTIAL") values.set(value, type);
  if (type !== "PERSON" || !value.includes(" ")) return;
  for (const part of value.split(/[\s,]+/)) {
    if (!values.has(part) && /^\p{Lu}[\p{L}'’-]+\p{L}$/u.test(part) && isDistinctive(part, type))
      values.set(part, type);
  }
}

/** Whether another occurrence is likely to mean the same thing: a PIN may also be a year, a password a word. */
function isDistinctive(value: string, type: ValueKind): boolean {
  if (type === "TERM") return value.length >= 3;
  if (type !== "PERSON") return value.length >= 5 && !/^\p{Ll}{1,9}$/u.test(value);
  if (value.length < 3 || /^\p{Ll}+$/u.test(value)) return false;
  return !everydayWords.has(value.charAt(0) + value.slice(1).toLowerCase());
}

/** Leaves out what lies within a known span, which keeps its own type. `found` is in order of its ends. */
function outside(known: Span[], found: Span[]): Span[] {
  let index = 0;
  return found.filter(({ start, end }) => {
    while ((known[index]?.end ?? end) < end) index++;
    const around = known[index];
    return !around || around.start > start;
  });
}
