import { ACCENT, characters, DIGIT, HASH_PRIME, HASH_SEED, LOWER, UPPER } from "./characters.ts";
import { BROKEN, readGap, SPACED } from "./gap.ts";
import { lookUp } from "./lexicon.ts";
import type { NameModel } from "./model.ts";
import { gradeSpelling } from "./spelling.ts";

export const NONE = 0;
export const SMALL = 1;
export const CAPITALISED = 2;
export const CAPITALS = 3;
export const INITIAL = 4;
/** As in "McKay" and "GitHub". */
export const HUMPED = 5;
/** Starts with a digit. */
export const NUMBER = 6;
/** As in "userId" and "B12". */
export const SYMBOL = 7;

export const hasCapital = (shape: number): boolean => shape >= CAPITALISED && shape <= HUMPED;

/** Empty words stand before the first and after the last, so that looking at neighbours needs no bounds. */
export const FIRST = 2;
const KEPT_CAPACITY = 1 << 13;

function shapeOf(first: number, rest: number): number {
  if (first & DIGIT) return NUMBER;
  if (rest & DIGIT) return SYMBOL;
  if (!(first & UPPER)) return rest & UPPER ? SYMBOL : SMALL;
  if (rest & UPPER) return rest & LOWER ? HUMPED : CAPITALS;
  return rest & LOWER ? CAPITALISED : INITIAL;
}

// The fields of one word lie side by side.
const START = 0;
const END = 1;
const HASH = 2;
const TRAITS = 3;
const SHAPE = 4;
const GAP = 5;
const FIELDS = 6;

/** The words of one text, numbered from `FIRST` up to `limit`. One instance serves many texts in turn. */
export class Words {
  text = "";
  limit = FIRST;
  private fields = new Int32Array(KEPT_CAPACITY * FIELDS);

  start(word: number): number {
    return this.fields[word * FIELDS + START] ?? 0;
  }

  end(word: number): number {
    return this.fields[word * FIELDS + END] ?? 0;
  }

  length(word: number): number {
    return this.end(word) - this.start(word);
  }

  hash(word: number): number {
    return this.fields[word * FIELDS + HASH] ?? 0;
  }

  traits(word: number): number {
    return this.fields[word * FIELDS + TRAITS] ?? 0;
  }

  shape(word: number): number {
    return this.fields[word * FIELDS + SHAPE] ?? 0;
  }

  /** What stands before the word. */
  gap(word: number): number {
    return this.fields[word * FIELDS + GAP] ?? 0;
  }

  /** Training hides what the lists know, to learn about names that they lack. */
  setTraits(word: number, traits: number): void {
    this.fields[word * FIELDS + TRAITS] = traits;
  }

  read(text: string, { lexicon, spelling }: Pick<NameModel, "lexicon" | "spelling">): void {
    const table = characters;
    const length = text.length;
    let fields = this.fields;
    let row = FIRST * FIELDS;
    let gapStart = 0;
    let at = 0;
    while (at < length) {
      const first = table[text.charCodeAt(at++)] ?? 0;
      if (first < LOWER) continue;
      const start = at - 1;
      let hash = Math.imul(HASH_SEED ^ (first & 0xffff), HASH_PRIME);
      let rest = 0;
      for (; at < length; at++) {
        const next = table[text.charCodeAt(at)] ?? 0;
        if (next < LOWER) break;
        if (next !== ACCENT) hash = Math.imul(hash ^ (next & 0xffff), HASH_PRIME);
        rest |= next;
      }
      const shape = shapeOf(first, rest);
      let traits = shape < NUMBER ? lookUp(lexicon, hash) : 0;
      if (traits === 0 && hasCapital(shape)) traits = gradeSpelling(spelling, text, start, at);
      if (row + 4 * FIELDS > fields.length) fields = this.grow();
      fields[row + START] = start;
      fields[row + END] = at;
      fields[row + HASH] = hash;
      fields[row + TRAITS] = traits;
      fields[row + SHAPE] = shape;
      const isOneSpace = start - gapStart === 1 && text.charCodeAt(gapStart) === 32;
      fields[row + GAP] = isOneSpace ? SPACED : readGap(text, gapStart, start);
      row += FIELDS;
      gapStart = at++;
    }
    fields.fill(0, row, row + 3 * FIELDS);
    fields[row + GAP] = readGap(text, gapStart, length) | BROKEN;
    fields[FIRST * FIELDS + GAP] = this.gap(FIRST) | BROKEN;
    this.text = text;
    this.limit = row / FIELDS;
  }

  /** Lets go of the text, and of the room that an unusually long one needed. */
  release(): void {
    this.text = "";
    if (this.fields.length > KEPT_CAPACITY * FIELDS) this.fields = new Int32Array(KEPT_CAPACITY * FIELDS);
  }

  private grow(): Int32Array<ArrayBuffer> {
    const larger = new Int32Array(this.fields.length * 2);
    larger.set(this.fields);
    this.fields = larger;
    return larger;
  }
}
