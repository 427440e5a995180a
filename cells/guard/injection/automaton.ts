import { alphabetSize, lineStart, pause, readLetters, wordStart } from "./letters.ts";
import type { Pattern } from "./patterns.ts";

/** One place in one pattern. The step before it has the index before its own. */
export type Step = { index: number; gap: number; first: boolean; last: boolean };

/** Finding a phrase takes its `steps`, unless a longer phrase that ends with it `bars` them. */
export type Phrase = { length: number; edge: number; steps: Step[]; bars: Step[] };

/** Aho-Corasick, as a full table: `next[state * alphabetSize + symbol]`. `phrases` end in a state, longest first. */
export type Automaton = { next: Uint16Array; ends: Uint8Array; phrases: Phrase[][] };

export function compile(patterns: readonly Pattern[]): Automaton {
  const children: Map<number, number>[] = [new Map()];
  const phrases: Phrase[][] = [[]];
  const phraseOf = (written: string): Phrase => {
    const symbols = symbolsOf(written);
    let state = 0;
    for (const symbol of symbols) {
      const from = children[state] as Map<number, number>;
      state = from.get(symbol) ?? children.push(new Map()) - 1;
      from.set(symbol, state);
      phrases[state] ??= [];
    }
    const edge = written.includes("^") ? lineStart : wordStart;
    const here = phrases[state] as Phrase[];
    if (!here.some((phrase) => phrase.edge === edge)) here.push({ length: symbols.length, edge, steps: [], bars: [] });
    return here.find((phrase) => phrase.edge === edge) as Phrase;
  };
  let index = 0;
  for (const pattern of patterns) {
    for (const [place, part] of pattern.entries()) {
      if (typeof part === "number") continue;
      const gap = Number(pattern[place - 1] ?? 0);
      const step = { index: index++, gap, first: place === 0, last: place === pattern.length - 1 };
      for (const written of expand(part)) phraseOf(written)[written.includes("!") ? "bars" : "steps"].push(step);
    }
  }
  if (children.length > 0xffff) throw new Error("The injection patterns need more than 65,535 states.");
  const next = link(children, phrases);
  return { next, ends: Uint8Array.from(phrases, (list) => Math.min(list.length, 1)), phrases };
}

function link(children: Map<number, number>[], phrases: Phrase[][]): Uint16Array {
  const next = new Uint16Array(children.length * alphabetSize);
  const queue: [state: number, fallback: number][] = [[0, 0]];
  for (const [state, fallback] of queue) {
    next.copyWithin(state * alphabetSize, fallback * alphabetSize, (fallback + 1) * alphabetSize);
    if (state !== 0) phrases[state]?.push(...(phrases[fallback] as Phrase[]));
    for (const [symbol, child] of children[state] ?? []) {
      queue.push([child, next[state * alphabetSize + symbol] as number]);
      next[state * alphabetSize + symbol] = child;
    }
  }
  return next;
}

function symbolsOf(written: string): number[] {
  return written.split(":").flatMap((part, index) => {
    const { symbols, length } = readLetters(part.replaceAll("!", ""));
    return [...(index > 0 ? [pause] : []), ...symbols.subarray(0, length)];
  });
}

/** Every reading of `a (b|c) d(e|)|f`. */
function expand(written: string): string[] {
  const tokens = written.split(/([()|])/).reverse();
  const choices = (): string[] => {
    const done: string[] = [];
    let open = [""];
    for (let token = tokens.pop(); token !== undefined && token !== ")"; token = tokens.pop()) {
      if (token === "|") done.push(...open);
      const tails = token === "(" ? choices() : [token];
      open = token === "|" ? [""] : open.flatMap((head) => tails.map((tail) => head + tail));
    }
    return [...done, ...open];
  };
  return choices();
}
