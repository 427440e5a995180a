import type { Range } from "./scan.ts";

export const marker = "[withheld: possible injection]";

/** A match is widened by no more than this on each side, so that a text without sentences is not lost whole. */
const maxReachChars = 400;

/** What stands between two sentences or lines. A run of backslashes is read whole, and counts only as a line's end. */
const between = /(?<=[.!?。])[ \t]+|[\n\r\u2028\u2029]+|\\+[nr]?/g;
const jsonString = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

/** Puts the marker in the place of the sentences that the matches touch. In JSON, only what is inside strings goes. */
export function withhold(text: string, matches: Range[]): { text: string; withheld: number } {
  const spans = merged(matches);
  const cuts: Range[] = [];
  let first = 0;
  for (const sentence of sentencesOf(text)) {
    while (first < spans.length && (spans[first] as Range).end <= sentence.start) first++;
    for (let next = first; next < spans.length && (spans[next] as Range).start < sentence.end; next++) {
      const { start, end } = spans[next] as Range;
      cuts.push({ start: widen(text, start, sentence.start, -1), end: widen(text, end, sentence.end, 1) });
    }
  }
  let result = "";
  let at = 0;
  const withheld = merged(cuts);
  for (const { start, end } of withheld) {
    result += text.slice(at, start) + marker;
    at = end;
  }
  return { text: result + text.slice(at), withheld: withheld.length };
}

/** As far as the sentence's edge, or to a space if that is far away: a cut elsewhere could split an escape. */
function widen(text: string, from: number, edge: number, direction: 1 | -1): number {
  let at = from + direction * maxReachChars;
  const limit = at + direction * maxReachChars;
  while ((edge - at) * direction > 0 && at !== limit && text[at] !== " ") at += direction;
  return (edge - at) * direction > 0 && at !== limit ? at : edge;
}

function* sentencesOf(text: string): Generator<Range> {
  for (const field of fieldsOf(text)) {
    let start = field.start;
    for (const { 0: gap, index } of text.slice(field.start, field.end).matchAll(between)) {
      if (gap.endsWith("\\")) continue;
      if (field.start + index > start) yield { start, end: field.start + index };
      start = field.start + index + gap.length;
    }
    if (field.end > start) yield { start, end: field.end };
  }
}

function fieldsOf(text: string): Range[] {
  try {
    JSON.parse(text);
  } catch {
    return [{ start: 0, end: text.length }];
  }
  return Array.from(text.matchAll(jsonString), ({ 0: all, index }) => ({
    start: index + 1,
    end: index + all.length - 1,
  }));
}

function merged(ranges: Range[]): Range[] {
  const result: Range[] = [];
  for (const range of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && range.start <= last.end) last.end = Math.max(last.end, range.end);
    else result.push({ ...range });
  }
  return result;
}
