import type { Field } from "../turn/contents.ts";
import { Fault, notice } from "../turn/notice.ts";
import type { Analyzer } from "./cleared.ts";
import { jsonShape } from "./json-shape.ts";
import type { Finder, Span } from "./kinds.ts";
import { type Reading, readJson, readPlain, startsAsJson } from "./reading.ts";

/** Remembers what was found in a text under a digest of it, so that a resent history is not scanned twice. */
export interface ScanMemory {
  keyOf(scope: string, text: string): string;
  get(key: string): Span[] | undefined;
  set(key: string, spans: Span[]): unknown;
}

export type Guards = {
  detect: Finder;
  memory: ScanMemory;
  analyzers: ReadonlyMap<string, { region: string | null; clearance: string | null; analyze: Analyzer }>;
};

/** One reading and one list of spans for each field. */
export type Findings = { readings: Reading[]; spans: Span[][] };

/** Below this, a scan costs less than a digest. */
const rememberedFromChars = 128;

/** A scan holds up every other turn. These are beyond a context of a million tokens. */
const limits = { characters: 5_000_000, digits: 1_000_000, "JSON values": 250_000, "personal values": 50_000 };

function requireWithin(what: keyof typeof limits, counts: number[]): void {
  if (counts.reduce((sum, count) => sum + count, 0) <= limits[what]) return;
  throw new Fault(notice("too_large", `A request that is checked for personal data may hold ${limits[what]} ${what}.`));
}

/** `scope` keeps one asker's texts from speeding up another's, which would show what they had sent. */
export function findIn(fields: Field[], find: Finder, memory: ScanMemory, scope: string): Findings {
  requireWithin(
    "characters",
    fields.map(({ text }) => text.length),
  );
  // Numbers cost a detector far more than words.
  if (fields.reduce((sum, { text }) => sum + text.length, 0) > limits.digits)
    requireWithin(
      "digits",
      fields.map(({ text }) => digitsIn(text)),
    );
  const json = fields.filter(({ text, form }) => form === "json" && startsAsJson(text));
  requireWithin(
    "JSON values",
    json.map(({ text }) => jsonShape(text).values),
  );
  const readings = fields.map(({ text, form }) =>
    form === "json" || form === "schema" ? readJson(text, form === "schema") : readPlain(text),
  );
  const spans = readings.map(({ text }, at): Span[] => {
    if (fields[at]?.form === "participant") return [{ start: 0, end: text.length, type: "PERSON" }];
    if (text.length < rememberedFromChars) return find(text);
    const key = memory.keyOf(scope, text);
    let found = memory.get(key);
    if (!found) {
      found = find(text);
      memory.set(key, found);
    }
    return found;
  });
  requireWithin(
    "personal values",
    spans.map(({ length }) => length),
  );
  return { readings, spans };
}

function digitsIn(text: string): number {
  return text.length - text.replace(/\p{Nd}+/gu, "").length;
}
