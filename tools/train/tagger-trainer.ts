import { endOfRun, MAX_RUN, nextOpening } from "../../cells/guard/names/candidates.ts";
import { LINK_FEATURES, linkFeatures, slotOf, WORD_FEATURES, wordFeatures } from "../../cells/guard/names/features.ts";
import { frequencyOf, Role, roleOf } from "../../cells/guard/names/lexicon.ts";
import { TAGGER_SCALE, TAGGER_WEIGHTS, type Tables } from "../../cells/guard/names/model.ts";
import { gradeSpelling } from "../../cells/guard/names/spelling.ts";
import { FIRST, hasCapital, Words } from "../../cells/guard/names/words.ts";
import type { Example } from "./example.ts";
import type { Random } from "./random.ts";
import { quantise } from "./spelling-trainer.ts";

const RATE = 0.05;
/** The share of less common words whose list entry is hidden. */
const FORGETTING = 0.1;
/** The share of features left out of each step. */
const DROPOUT = 0.1;
const DECAY = 0.002;

const logAdd = (a: number, b: number): number => Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
const rows = (width: number): Int32Array[] => Array.from({ length: MAX_RUN }, () => new Int32Array(width));

/** A chain of two states (a conditional random field), fitted one run at a time with AdaGrad. */
export class TaggerTrainer {
  private readonly weights = new Float32Array(TAGGER_WEIGHTS);
  private readonly squares = new Float32Array(TAGGER_WEIGHTS).fill(0.5);
  private readonly words = new Words();
  private readonly wordSlots = rows(WORD_FEATURES);
  private readonly linkSlots = rows(LINK_FEATURES);
  private readonly tables: Tables;
  private readonly random: Random;

  constructor(tables: Tables, random: Random) {
    this.tables = tables;
    this.random = random;
  }

  learn(example: Example): void {
    const { words } = this;
    const text = example.map((piece) => piece.text).join("");
    const inName = example.map((piece) => (piece.isName ? "1" : "0").repeat(piece.text.length)).join("");
    words.read(text, this.tables);
    this.forgetSome();
    const labelOf = (word: number): number =>
      Number(inName[words.start(word)] === "1" && roleOf(words.traits(word)) !== Role.title);
    for (let from = nextOpening(words, FIRST); from < words.limit; ) {
      const to = endOfRun(words, from);
      if (to > from)
        this.learnRun(
          from,
          Array.from({ length: to - from }, (_, place) => labelOf(from + place)),
        );
      from = nextOpening(words, Math.max(to, from + 1));
    }
  }

  finish(): Int8Array {
    return quantise(this.weights, TAGGER_SCALE);
  }

  private forgetSome(): void {
    const { words } = this;
    for (let word = FIRST; word < words.limit; word++) {
      const traits = words.traits(word);
      if (frequencyOf(traits) > 1 || roleOf(traits) > 0 || !this.random.chance(FORGETTING)) continue;
      const grade = gradeSpelling(this.tables.spelling, words.text, words.start(word), words.end(word));
      words.setTraits(word, hasCapital(words.shape(word)) ? grade : 0);
    }
  }

  /** Turns the values of features into their slots, or -1 for those dropped, and sums their weights. */
  private score(slots: Int32Array, first: number): number {
    let sum = 0;
    for (let at = 0; at < slots.length; at++) {
      const slot = this.random.chance(DROPOUT) ? -1 : slotOf(first + at, slots[at] ?? 0);
      slots[at] = slot;
      if (slot >= 0) sum += this.weights[slot] ?? 0;
    }
    return sum / (1 - DROPOUT);
  }

  private update(slots: Int32Array | undefined, error: number): void {
    if (Math.abs(error) < 1e-3) return;
    for (const slot of slots ?? []) {
      if (slot < 0) continue;
      const weight = this.weights[slot] ?? 0;
      const squares = (this.squares[slot] ?? 0) + error * error;
      this.squares[slot] = squares;
      this.weights[slot] = weight + (RATE * (error - DECAY * weight)) / Math.sqrt(squares);
    }
  }

  private learnRun(from: number, labels: number[]): void {
    let outside = 0;
    let inside = Number.NEGATIVE_INFINITY;
    const forward = labels.map((_, place) => {
      const [wordSlots = new Int32Array(), linkSlots = new Int32Array()] = [
        this.wordSlots[place],
        this.linkSlots[place],
      ];
      wordFeatures(this.words, from + place, wordSlots);
      linkFeatures(this.words, from + place, linkSlots);
      const own = this.score(wordSlots, 0);
      const link = place > 0 ? this.score(linkSlots, WORD_FEATURES) : 0;
      const linked = inside + link + own;
      [outside, inside] = [logAdd(outside, inside), logAdd(outside + own, linked)];
      return { own, link, linked, inside };
    });
    const total = logAdd(outside, inside);
    let afterOutside = 0;
    let afterInside = 0;
    for (const [place, step] of [...forward.entries()].reverse()) {
      const label = labels[place] ?? 0;
      this.update(this.wordSlots[place], label - Math.exp(step.inside + afterInside - total));
      const bothLabel = label * (labels[place - 1] ?? 0);
      if (place > 0) this.update(this.linkSlots[place], bothLabel - Math.exp(step.linked + afterInside - total));
      const entering = step.own + afterInside;
      [afterOutside, afterInside] = [logAdd(afterOutside, entering), logAdd(afterOutside, entering + step.link)];
    }
  }
}
