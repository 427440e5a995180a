import { DIGIT, LOWER, SPACE, UPPER } from "./characters.ts";
import { BLOCK, edges, findEdges } from "./edges.ts";
import { BROKEN, readGap, SPACED } from "./gap.ts";
import { packTraits } from "./lexicon.ts";
import type { Tables } from "./model.ts";
import { traitsOfRareWord } from "./rare-words.ts";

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

// V8 builds a module's own constants into the code, but loads imported and exported ones at each use.
const shapes = Uint8Array.from({ length: 256 }, (_, seen) => shapeOf((seen & 15) << 16, (seen >> 4) << 16));
const BLANK = SPACE;
const ONE_SPACE = SPACED;
const WITHOUT_CAPITAL = (1 << SMALL) | (1 << NUMBER) | (1 << SYMBOL);
const { offsets, hashes, listed, flags } = edges;
/** Any of these traits makes a guess from the word's stem needless. */
const WELL_KNOWN = packTraits({
  usage: 0,
  meaning: 7,
  given: 3,
  family: 2,
  lowerCase: 2,
  frequency: 2,
  place: 1,
  role: 15,
});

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

  read(text: string, model: Tables): void {
    this.text = text;
    this.limit = FIRST;
    for (let from = 0, count = 0; from < text.length; from += BLOCK) {
      count = findEdges(text, from, count, model.lexicon);
      if ((this.limit + BLOCK) * FIELDS > this.fields.length) this.grow();
      this.addWords(count, model);
    }
    const { fields, limit } = this;
    for (let field = limit * FIELDS; field < (limit + 3) * FIELDS; field++) fields[field] = 0;
    fields[limit * FIELDS + GAP] = readGap(text, this.end(limit - 1), text.length) | BROKEN;
    fields[FIRST * FIELDS + GAP] = this.gap(FIRST) | BROKEN;
  }

  /** Lets go of the text, and of the room that an unusually long one needed. */
  release(): void {
    this.text = "";
    if (this.fields.length > KEPT_CAPACITY * FIELDS) this.fields = new Int32Array(KEPT_CAPACITY * FIELDS);
  }

  private addWords(edgeCount: number, model: Tables): void {
    const { fields, text } = this;
    let row = this.limit * FIELDS;
    let gapStart = this.end(this.limit - 1);
    let mark = 0;
    for (let edge = 1; edge < edgeCount; edge += 2, row += FIELDS) {
      const start = offsets[edge - 1] ?? 0;
      const end = offsets[edge] ?? 0;
      const atEnd = flags[edge] ?? 0;
      const shape = shapes[(((flags[edge - 1] ?? 0) & 0xf0000) | atEnd) >> 16] ?? 0;
      let traits = listed[edge] ?? 0;
      if (((traits & WELL_KNOWN) | ((WITHOUT_CAPITAL >> shape) & 1)) === 0) {
        traits = traitsOfRareWord(model, text, start, end, traits);
      }
      fields[row + START] = start;
      fields[row + END] = end;
      fields[row + HASH] = hashes[edge] ?? 0;
      fields[row + TRAITS] = traits;
      fields[row + SHAPE] = shape;
      fields[row + GAP] = start - gapStart === 1 && mark === BLANK ? ONE_SPACE : readGap(text, gapStart, start);
      mark = atEnd & 31;
      gapStart = end;
    }
    this.limit += edgeCount >> 1;
  }

  private grow(): void {
    const larger = new Int32Array(this.fields.length * 2);
    larger.set(this.fields);
    this.fields = larger;
  }
}
