import { type Automaton, compile, type Phrase, type Step } from "./automaton.ts";
import { english } from "./english.ts";
import { french } from "./french.ts";
import { german } from "./german.ts";
import { alphabetSize, readLetters, stop } from "./letters.ts";
import { spanish } from "./spanish.ts";

export type Range = { start: number; end: number };

/** The end of a sentence counts as this many letters, so only a wider gap reaches into the next one. */
const stopLetters = 60;

/** Where a step was last reached, in letters, and where its match began in the text. */
type Reached = { end: number; origin: number; before: Reached | undefined };

let automaton: Automaton | undefined;

/** Up to `limit` matches, in one pass whatever the number of patterns. They may overlap and are in no order. */
export function findInjections(text: string, limit = Number.POSITIVE_INFINITY): Range[] {
  automaton ??= compile([...english, ...german, ...french, ...spanish]);
  const { next, ends, phrases } = automaton;
  const { length, symbols, edges, origins, hidden } = readLetters(text);
  const found = hidden.map((start): Range => ({ start, end: start + 1 }));
  const reached: (Reached | undefined)[] = [];
  let state = 0;
  let stops = 0;
  for (let at = 0; at < length; at++) {
    const symbol = symbols[at] as number;
    state = next[state * alphabetSize + symbol] as number;
    if (symbol === stop) stops += stopLetters;
    const ending = ends[state] as number;
    if (ending === 0 || edges[at + 1] === 0) continue;
    let barred: Step[] | undefined;
    for (const phrase of phrases[ending] as Phrase[]) {
      const start = at + 1 - phrase.length;
      if (((edges[start] as number) & phrase.edge) === 0) continue;
      if (phrase.bars.length > 0) barred = barred?.concat(phrase.bars) ?? phrase.bars;
      for (const step of phrase.steps) {
        const origin = step.first ? origins[start] : originOf(reached[step.index - 1], start + stops, step.gap);
        if (origin === undefined || barred?.includes(step)) continue;
        if (!step.last) reach(reached, step, at + 1 + stops, origin);
        else if (found.push({ start: origin, end: (origins[at] as number) + 1 }) >= limit) return found;
      }
    }
  }
  return found;
}

/** The time before is kept too, since the latest may lie inside the phrase that takes the next step. */
function reach(reached: (Reached | undefined)[], step: Step, end: number, origin: number): void {
  const before = reached[step.index];
  if (before?.end === end) return;
  if (before) before.before = undefined;
  reached[step.index] = { end, origin, before };
}

function originOf(latest: Reached | undefined, start: number, gap: number): number | undefined {
  const last = latest && latest.end > start ? latest.before : latest;
  return last && last.end <= start && start - last.end <= gap ? last.origin : undefined;
}
