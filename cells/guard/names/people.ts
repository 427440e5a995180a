import type { Span } from "../kinds.ts";
import { endOfRun, MAX_RUN, nextOpening } from "./candidates.ts";
import { hashWord } from "./characters.ts";
import { LINK_FEATURES, linkFeatures, slotOf, WORD_FEATURES, wordFeatures } from "./features.ts";
import { SPACED } from "./gap.ts";
import { isEverydayWord, Role, roleOf } from "./lexicon.ts";
import { TAGGER_SCALE } from "./model.ts";
import { FIRST, INITIAL, SMALL, type Words } from "./words.ts";

/** Added to every word's log-odds: a name let through costs more than a word hidden in vain. */
const LEANING = Math.round(0.8 * TAGGER_SCALE);
/** Added for a word that the text has already used in a full name. */
const MENTIONED = 3 * TAGGER_SCALE;
/** Roles whose words, such as "April" and "Cher", are seldom a whole name. */
const NOT_ALONE = (1 << Role.calendar) | (1 << Role.greeting) | (1 << Role.title) | (1 << Role.landmark);
const IMPOSSIBLE = -1_000_000;

const suffixes = "jr ii iii iv vi vii viii xiv xv xvi".split(" ").map((word) => hashWord(word));

const values = new Int32Array(WORD_FEATURES);
/** For each word of a run: bit 0 says whether the best path to "not a name" comes from a name, bit 1 to "a name". */
const cameFromName = new Uint8Array(MAX_RUN);
const mentions = new Int32Array(256);

function sum(weights: Int8Array, first: number, count: number): number {
  let total = 0;
  for (let at = 0; at < count; at++) total += weights[slotOf(first + at, values[at] ?? 0)] ?? 0;
  return total;
}

/** The best labelling of a run (Viterbi over two states), one bit for each word. */
function tagRun(words: Words, from: number, to: number, weights: Int8Array): number {
  let outside = 0;
  let inside = IMPOSSIBLE;
  for (let word = from; word < to; word++) {
    let linked = inside;
    if (word > from) {
      linkFeatures(words, word, values);
      linked += sum(weights, WORD_FEATURES, LINK_FEATURES);
    }
    wordFeatures(words, word, values);
    const hash = words.hash(word);
    const score = sum(weights, 0, WORD_FEATURES) + LEANING + (mentions[hash & 255] === hash ? MENTIONED : 0);
    cameFromName[word - from] = (inside > outside ? 1 : 0) | (linked > outside ? 2 : 0);
    const entered = Math.max(linked, outside) + score;
    outside = Math.max(inside, outside);
    inside = entered;
  }
  let labels = 0;
  let state = inside > outside ? 1 : 0;
  for (let place = to - from - 1; place >= 0; place--) {
    labels |= state << place;
    state = ((cameFromName[place] ?? 0) >> state) & 1;
  }
  return labels;
}

function addName(words: Words, from: number, to: number, spans: Span[]): void {
  let last = to - 1;
  while (last >= from && words.shape(last) === SMALL && roleOf(words.traits(last)) === Role.particle) last--;
  if (last < from || words.start(from) < (spans.at(-1)?.end ?? 0)) return;
  const isCued = roleOf(words.traits(from - 1)) === Role.title || roleOf(words.traits(from - 1)) === Role.nameLabel;
  if (last === from && !isCued && (NOT_ALONE >> roleOf(words.traits(from))) & 1) return;
  for (let word = from; word <= last && last > from; word++) {
    const traits = words.traits(word);
    if (words.shape(word) === INITIAL || roleOf(traits) > 0 || isEverydayWord(traits)) continue;
    mentions[words.hash(word) & 255] = words.hash(word);
  }
  if (words.shape(last + 1) !== SMALL && words.gap(last + 1) === SPACED && suffixes.includes(words.hash(last + 1)))
    last++;
  spans.push({ start: words.start(from), end: words.end(last), type: "PERSON" });
}

export function findPeople(words: Words, weights: Int8Array): Span[] {
  const spans: Span[] = [];
  for (let from = nextOpening(words, FIRST); from < words.limit; ) {
    const to = endOfRun(words, from);
    const labels = tagRun(words, from, to, weights);
    for (let first = 0; labels >> first !== 0; first++) {
      let past = first;
      while ((labels >> past) & 1) past++;
      if (past > first) addName(words, from + first, from + past, spans);
      first = past;
    }
    from = nextOpening(words, Math.max(to, from + 1));
  }
  if (spans.length > 0) mentions.fill(0);
  return spans;
}
