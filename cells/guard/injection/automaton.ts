import { alphabetSize, lineStart, pause, readLetters, wordStart } from "./letters.ts";
import type { Pattern } from "./pattern.ts";

const maxStates = 0x10000;

/** One place in one pattern. The step before it has the index before its own. */
export type Step = { index: number; gap: number; first: boolean; last: boolean };

/** Finding a phrase takes its `steps`, unless a longer phrase that ends with it `bars` them. */
export type Phrase = { length: number; edge: number; steps: Step[]; bars: Step[] };

/**
 * Aho-Corasick, as a full table: `next[state * alphabetSize + symbol]`. States are numbered by depth, so that the few
 * that prose visits lie together in memory. `phrases[ends[state]]` end in a state, longest first; 0 is none.
 */
export type Automaton = { next: Uint16Array; ends: Uint16Array; phrases: Phrase[][] };

export function compile(patterns: readonly Pattern[]): Automaton {
  const written = new Map<string, Phrase[]>();
  let stepCount = 0;
  for (const pattern of patterns) {
    for (const [place, part] of pattern.entries()) {
      if (typeof part === "number") continue;
      const gap = Number(pattern[place - 1] ?? 0);
      const step = { index: stepCount++, gap, first: place === 0, last: place === pattern.length - 1 };
      for (const choice of expand(part)) {
        phraseFor(choice, written)[choice.includes("!") ? "bars" : "steps"].push(step);
      }
    }
  }
  return link(written);
}

function phraseFor(choice: string, written: Map<string, Phrase[]>): Phrase {
  const symbols = choice.split(":").map(symbolsOf).join(String.fromCharCode(pause));
  const edge = choice.includes("^") ? lineStart : wordStart;
  const same = written.get(symbols) ?? [];
  const phrase = same.find((other) => other.edge === edge) ?? { length: symbols.length, edge, steps: [], bars: [] };
  if (!same.includes(phrase)) written.set(symbols, [...same, phrase]);
  return phrase;
}

function link(written: Map<string, Phrase[]>): Automaton {
  const next = new Uint16Array(maxStates * alphabetSize);
  const depths = new Uint8Array(maxStates);
  const fallbacks = new Uint16Array(maxStates);
  const phrases = new Map<number, Phrase[]>();
  let growing = Array.from(written, ([symbols, own]) => ({ symbols, own, state: 0 }));
  let count = 1;
  for (let depth = 1; growing.length > 0; depth++) {
    const first = count;
    for (const path of growing) {
      const slot = path.state * alphabetSize + path.symbols.charCodeAt(depth - 1);
      // Until a child takes its place, the slot holds where the fallback goes, which is the child's own fallback.
      if (depths[next[slot] as number] !== depth) {
        if (count === maxStates) throw new Error(`The injection patterns need more than ${maxStates} states.`);
        depths[count] = depth;
        fallbacks[count] = next[slot] as number;
        next[slot] = count++;
      }
      path.state = next[slot] as number;
      if (path.symbols.length === depth) phrases.set(path.state, path.own);
    }
    for (let state = first; state < count; state++) {
      const fallback = fallbacks[state] as number;
      next.copyWithin(state * alphabetSize, fallback * alphabetSize, (fallback + 1) * alphabetSize);
      const shorter = phrases.get(fallback);
      if (shorter) phrases.set(state, [...(phrases.get(state) ?? []), ...shorter]);
    }
    growing = growing.filter(({ symbols }) => symbols.length > depth);
  }
  const ends = new Uint16Array(count);
  for (const [index, state] of [...phrases.keys()].entries()) ends[state] = index + 1;
  return { next: next.slice(0, count * alphabetSize), ends, phrases: [[], ...phrases.values()] };
}

function symbolsOf(words: string): string {
  const { symbols, length } = readLetters(words.replaceAll("!", ""));
  return Reflect.apply(String.fromCharCode, null, symbols.subarray(0, length));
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
