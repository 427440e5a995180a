import type { Span } from "../kinds.ts";
import { endOfRun, MAX_RUN } from "./candidates.ts";
import { LINK_FEATURES, linkFeatures, WORD_FEATURES, wordFeatures } from "./features.ts";
import { isEverydayWord, Role, roleOf } from "./lexicon.ts";
import { TAGGER_SCALE } from "./model.ts";
import { FIRST, INITIAL, SMALL, type Words } from "./words.ts";

/** Added to every word's log-odds: a name let through costs more than a word hidden in vain. */
const LEANING = Math.round(0.3 * TAGGER_SCALE);
/** Added for a word that the text has already used in a full name. */
const MENTIONED = 3 * TAGGER_SCALE;
const IMPOSSIBLE = -1_000_000;

const slots = new Int32Array(WORD_FEATURES);
/** For each word of a run: bit 0 says whether the best path to "not a name" comes from a name, bit 1 to "a name". */
const cameFromName = new Uint8Array(MAX_RUN);
const mentions = new Int32Array(256);

function sum(weights: Int8Array, count: number): number {
  let total = 0;
  for (let feature = 0; feature < count; feature++) total += weights[slots[feature] ?? 0] ?? 0;
  return total;
}

/** The best labelling of a run (Viterbi over two states), one bit for each word. */
function tagRun(words: Words, from: number, to: number, weights: Int8Array): number {
  let outside = 0;
  let inside = IMPOSSIBLE;
  for (let word = from; word < to; word++) {
    let linked = inside;
    if (word > from) {
      linkFeatures(words, word, slots);
      linked += sum(weights, LINK_FEATURES);
    }
    wordFeatures(words, word, slots);
    const hash = words.hash(word);
    const score = sum(weights, WORD_FEATURES) + LEANING + (mentions[hash & 255] === hash ? MENTIONED : 0);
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
  if (last < from) return;
  for (let word = from; word <= last && last > from; word++) {
    const traits = words.traits(word);
    if (words.shape(word) === INITIAL || roleOf(traits) > 0 || isEverydayWord(traits)) continue;
    mentions[words.hash(word) & 255] = words.hash(word);
  }
  spans.push({ start: words.start(from), end: words.end(last), type: "PERSON" });
}

export function findPeople(words: Words, weights: Int8Array): Span[] {
  const spans: Span[] = [];
  for (let from = FIRST; from < words.limit; ) {
    const to = endOfRun(words, from);
    if (to === from) {
      from++;
      continue;
    }
    const labels = tagRun(words, from, to, weights);
    for (let first = 0; labels >> first !== 0; first++) {
      let past = first;
      while ((labels >> past) & 1) past++;
      if (past > first) addName(words, from + first, from + past, spans);
      first = past;
    }
    from = to;
  }
  if (spans.length > 0) mentions.fill(0);
  return spans;
}
