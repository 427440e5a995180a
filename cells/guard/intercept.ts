import { replaceSpans } from "./aliases.ts";
import type { Finder, Span, ValueKind } from "./kinds.ts";
import { readJson } from "./reading.ts";
import type { StreamFilter } from "./restore.ts";

/** Masks the kinds of value that a reader is not cleared for, unless the reader typed them. */
export class Intercept {
  /** How many values were masked. */
  masked = 0;
  readonly kinds: ReadonlySet<ValueKind>;
  readonly #find: Finder;
  readonly #typed: string[];
  readonly #wasTyped = new Map<string, boolean>();
  #typedBare: string[] | undefined;

  constructor(find: Finder, kinds: ReadonlySet<ValueKind>, typed: string[]) {
    this.kinds = kinds;
    this.#find = find;
    this.#typed = typed;
  }

  spans(text: string): Span[] {
    return this.#find(text).filter(({ start, end, type }) => this.hides(text.slice(start, end), type));
  }

  hides(value: string, type: ValueKind): boolean {
    return this.kinds.has(type) && !this.#readerTyped(value);
  }

  readonly mask = (_value: string, type: ValueKind): string => {
    this.masked++;
    return `[${type}]`;
  };

  maskJson(json: string): string {
    const reading = readJson(json);
    return reading.rewrite(this.spans(reading.text), this.mask);
  }

  #readerTyped(value: string): boolean {
    let typed = this.#wasTyped.get(value);
    if (typed === undefined) {
      // A model may space a number otherwise than the reader did.
      const numeric = /\d/.test(value);
      if (numeric) this.#typedBare ??= this.#typed.map(bare);
      const wanted = numeric ? bare(value) : value;
      typed = ((numeric && this.#typedBare) || this.#typed).some((text) => text.includes(wanted));
      this.#wasTyped.set(value, typed);
    }
    return typed;
  }
}

function bare(text: string): string {
  return text.replace(/[\s.-]+/g, "").toLowerCase();
}

/** Kinds that ordinary words can begin, so that a few words must follow before any is known to be free. */
const wordyKinds: ValueKind[] = ["PERSON", "ADDRESS", "BIRTH_DATE", "TERM"];
const wordsAhead = 5;
const contextChars = 200;
const longestWord = 4096;

const wordEnd = /[\s\u2e80-\u9fff\uac00-\ud7af]/g;
/** Digits, signs, capitals or a long token: a value may go on after this word. */
const mayContinue = /[\p{N}@+]|^\s*$|^\P{L}*\p{Lu}{2}|^[()–/.-]+\s$|\S{24}/u;

/** It decides only where a word ends, and words end where the text says, so how the text arrives cannot matter. */
export class InterceptStream implements StreamFilter {
  readonly #intercept: Intercept;
  readonly #keptWords: number;
  readonly #maxHeld: number;
  #context = "";
  #words: string[] = [];
  #heldChars = 0;
  #partial = "";

  constructor(intercept: Intercept) {
    this.#intercept = intercept;
    this.#keptWords = wordyKinds.some((kind) => intercept.kinds.has(kind)) ? wordsAhead : 0;
    // A private key is one value of some thousand characters.
    this.#maxHeld = intercept.kinds.has("CREDENTIAL") ? 8192 : 256;
  }

  push(piece: string): string {
    const text = this.#partial + piece;
    let result = "";
    let at = 0;
    for (;;) {
      wordEnd.lastIndex = Math.max(at, this.#partial.length);
      const end = Math.min((wordEnd.exec(text)?.index ?? Number.POSITIVE_INFINITY) + 1, at + longestWord);
      if (end > text.length) break;
      result += this.#take(text.slice(at, end));
      at = end;
    }
    this.#partial = text.slice(at);
    return result;
  }

  end(): string {
    this.#words.push(this.#partial);
    this.#partial = "";
    return this.#release(0, true);
  }

  #take(word: string): string {
    this.#words.push(word);
    this.#heldChars += word.length;
    if (this.#heldChars > this.#maxHeld && mayContinue.test(word)) {
      return this.#release(Math.min(40, this.#words.length >> 1 || 1), this.#heldChars > 4 * this.#maxHeld);
    }
    return mayContinue.test(word) || this.#words.length <= this.#keptWords ? "" : this.#release(this.#keptWords, false);
  }

  /** Releases all but the last `kept` words, and unless forced, none of a value that reaches into those. */
  #release(kept: number, forced: boolean): string {
    const held = this.#words.join("");
    const offset = this.#context.length;
    const spans = this.#intercept
      .spans(this.#context + held)
      .map(({ start, end, type }) => ({ start: Math.max(0, start - offset), end: end - offset, type }))
      .filter(({ end }) => end > 0);
    let count = this.#words.length;
    let cut = held.length;
    const splitsValue = (): boolean => !forced && spans.some(({ start, end }) => start < cut && cut < end);
    while (count > this.#words.length - kept || splitsValue()) cut -= (this.#words[--count] as string).length;
    this.#words.splice(0, count);
    this.#heldChars = held.length - cut;
    this.#context = (this.#context + held.slice(0, cut)).slice(-contextChars);
    return replaceSpans(
      held.slice(0, cut),
      spans.filter(({ start }) => start < cut),
      this.#intercept.mask,
    );
  }
}
