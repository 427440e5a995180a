import type { Span, ValueKind } from "../kinds.ts";
import { isWordEdge, isWordUnit } from "./characters.ts";

type State = {
  next: Map<string, State> | undefined;
  /** The longest proper suffix of this state's tokens that also begins a phrase. */
  fallback: State | undefined;
  /** The longest phrase that ends here. */
  ending: { tokens: number; type: ValueKind } | undefined;
};

const openingSlots = 4096;

/** Finds whole-word phrases in one pass however many there are: Aho-Corasick, with words for letters. */
export class Lexicon {
  readonly #root = newState();
  /** The pairs of characters that a phrase opens with, so that most words are never cut out of the text. */
  readonly #openings = new Uint8Array(openingSlots);
  #longest = 1;

  constructor(phrases: Iterable<[string, ValueKind]>) {
    for (const [phrase, type] of phrases) this.#add(phrase.trim(), type);
    this.#link();
  }

  /** The longest phrase that ends at each place. The spans may overlap. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    const starts: number[] = [];
    let state = this.#root;
    let at = nextOpening(this.#openings, text, 0);
    for (let count = 0; at < text.length; count++) {
      const end = tokenEnd(text, at);
      starts[count % this.#longest] = at;
      state = this.#step(state, tokenOf(text, at, end));
      if (state.ending) {
        const start = starts[(count + 1 - state.ending.tokens) % this.#longest] ?? at;
        spans.push({ start, end, type: state.ending.type });
      }
      at = state === this.#root ? nextOpening(this.#openings, text, end) : end;
    }
    return spans;
  }

  #step(from: State | undefined, token: string): State {
    for (let state = from; state; state = state.fallback) {
      const next = state.next?.get(token);
      if (next) return next;
    }
    return this.#root;
  }

  #add(phrase: string, type: ValueKind): void {
    if (phrase === "") return;
    let state = this.#root;
    let tokens = 0;
    for (let at = 0; at < phrase.length; tokens++) {
      const end = tokenEnd(phrase, at);
      const token = tokenOf(phrase, at, end);
      state.next ??= new Map();
      const next = state.next.get(token) ?? newState();
      state.next.set(token, next);
      state = next;
      at = end;
    }
    state.ending ??= { tokens, type };
    this.#longest = Math.max(this.#longest, tokens);
    const first = phrase.charCodeAt(0);
    if (isWordUnit(phrase.charCodeAt(1))) this.#openings[slotOf(first, phrase.charCodeAt(1))] = 1;
    else for (let second = 0; second < 32; second++) this.#openings[slotOf(first, second)] = 1;
  }

  #link(): void {
    const queue = [this.#root];
    for (const state of queue) {
      state.next?.forEach((child, token) => {
        child.fallback = this.#step(state.fallback, token);
        child.ending ??= child.fallback.ending;
        queue.push(child);
      });
    }
  }
}

function newState(): State {
  return { next: undefined, fallback: undefined, ending: undefined };
}

function slotOf(first: number, second: number): number {
  return ((first << 5) | (second & 31)) & (openingSlots - 1);
}

function nextOpening(openings: Uint8Array, text: string, from: number): number {
  const length = text.length;
  if (from >= length) return length;
  let first = text.charCodeAt(from);
  for (let at = from + 1; at < length; at++) {
    const second = text.charCodeAt(at);
    if (openings[slotOf(first, second)] === 1 && isWordEdge(text, at - 1)) return at - 1;
    first = second;
  }
  return isWordEdge(text, length - 1) ? length - 1 : length;
}

/** A token is a word, a run of white space, or any other single character. */
function tokenEnd(text: string, start: number): number {
  const first = text.charCodeAt(start);
  let end = start + 1;
  if (first <= 32) while (end < text.length && text.charCodeAt(end) <= 32) end++;
  else if (isWordUnit(first)) while (end < text.length && isWordUnit(text.charCodeAt(end))) end++;
  return end;
}

function tokenOf(text: string, start: number, end: number): string {
  const first = text.charCodeAt(start);
  return first <= 32 ? " " : first === 0x2019 ? "'" : text.slice(start, end);
}
