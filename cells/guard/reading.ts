import { type Replacement, replaceSpans } from "./aliases.ts";
import type { Span } from "./kinds.ts";

/** A field as a detector should read it, and the way back from spans in that text to the field. */
export type Reading = { text: string; rewrite(spans: readonly Span[], replacement: Replacement): string };

type Scalar = { from: number; to: number; start: number; value: string; structural: boolean };

const scalarPattern = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:\s*\{?)?|-?\d[\d.eE+-]*|true|false|null/g;
const plainKey = /^[a-z_$][A-Za-z_]*$/;
const schemaKeyword = /^(?:type|required|format|multipleOf|(?:min|max|exclusiveM)\w+)$/;

export function readPlain(text: string): Reading {
  return { text, rewrite: (spans, replacement) => replaceSpans(text, spans, replacement) };
}

/**
 * Reads JSON as lines of `key: value` with their escapes undone, so that a key is its value's context. Only scalars
 * that change are printed again, so the result is valid JSON and otherwise the same text.
 */
export function readJson(json: string, isSchema = false): Reading {
  if (!isSchema && !isJson(json)) return readPlain(json);
  const scalars: Scalar[] = [];
  let text = "";
  let key = "";
  for (const { 0: whole, 1: quoted, 2: colon, index: from } of json.matchAll(scalarPattern)) {
    const value: string = quoted ? (quoted.includes("\\") ? JSON.parse(quoted) : quoted.slice(1, -1)) : whole;
    const keyword = isSchema && schemaKeyword.test(key) && (!quoted || plainKey.test(value));
    const structural = colon ? plainKey.test(value) : keyword || /^[tfn]/.test(whole);
    scalars.push({ from, to: from + (quoted ?? whole).length, start: text.length, value, structural });
    text += value + (colon && !colon.endsWith("{") ? ": " : "\n");
    if (colon) key = value;
  }
  return { text, rewrite: (spans, replacement) => rewriteScalars(json, scalars, spans, replacement) };
}

export function startsAsJson(text: string): boolean {
  return /^\s*["[{]/.test(text);
}

function isJson(text: string): boolean {
  if (!startsAsJson(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function rewriteScalars(json: string, scalars: Scalar[], spans: readonly Span[], replacement: Replacement): string {
  let result = "";
  let at = 0;
  let first = 0;
  for (const { from, to, start, value, structural } of scalars) {
    while (first < spans.length && (spans[first] as Span).end <= start) first++;
    const inside: Span[] = [];
    for (let next = first; next < spans.length && (spans[next] as Span).start < start + value.length; next++) {
      const span = spans[next] as Span;
      // A workspace's own term is hidden wherever it stands; anything else here is a detector's mistake.
      if (structural && span.type !== "TERM") continue;
      inside.push({
        start: Math.max(0, span.start - start),
        end: Math.min(value.length, span.end - start),
        type: span.type,
      });
    }
    const changed = value === "" ? value : replaceSpans(value, inside, replacement);
    if (changed === value) continue;
    result += json.slice(at, from) + JSON.stringify(changed);
    at = to;
  }
  return result + json.slice(at);
}
