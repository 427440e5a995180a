import type { Finder, Span } from "../kinds.ts";
import { findAddresses } from "./addresses.ts";
import { decodeModel } from "./model.ts";
import { findPeople } from "./people.ts";
import { Words } from "./words.ts";

/** Streets are named after people, so an address takes in any name that it overlaps. */
function merge(people: Span[], addresses: Span[]): Span[] {
  if (addresses.length === 0) return people;
  const merged: Span[] = [];
  for (const span of [...addresses, ...people].sort((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last === undefined || last.end <= span.start) merged.push(span);
    else merged[merged.length - 1] = { start: last.start, end: Math.max(last.end, span.end), type: "ADDRESS" };
  }
  return merged;
}

/** Finds names of people and street addresses, in time linear in the text. Throws if the model is damaged. */
export function createNameFinder(model: Uint8Array): Finder {
  const tables = decodeModel(model);
  const words = new Words();
  return (text: string): Span[] => {
    words.read(text, tables);
    const spans = merge(findPeople(words, tables.tagger), findAddresses(words));
    words.release();
    return spans;
  };
}
