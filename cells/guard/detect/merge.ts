import type { Span, ValueKind } from "../kinds.ts";

/** A credential outranks all, since the other kinds may be restored into a call that leaves. */
const specificity: Record<ValueKind, number> = {
  CREDENTIAL: 11,
  IBAN: 10,
  CARD: 9,
  NATIONAL_ID: 8,
  EMAIL: 7,
  IP: 6,
  BIRTH_DATE: 5,
  PHONE: 4,
  RECORD: 3,
  TERM: 2,
  ADDRESS: 1,
  PERSON: 0,
};

/** Spans that overlap become their union, so that no part of either is left to leak. */
export function mergeSpans(lists: Span[][]): Span[] {
  const all: Span[] = [];
  for (const list of lists) for (const span of list) if (span.end > span.start) all.push(span);
  if (all.length > 1) all.sort((a, b) => a.start - b.start);
  const merged: Span[] = [];
  let last: Span | undefined;
  for (const { start, end, type } of all) {
    if (last && start < last.end) {
      last.end = Math.max(last.end, end);
      if (specificity[type] > specificity[last.type]) last.type = type;
    } else {
      last = { start, end, type };
      merged.push(last);
    }
  }
  return merged;
}
