import { BROKEN, SPACED } from "./gap.ts";
import { TAGGER_BITS } from "./model.ts";
import { SMALL, type Words } from "./words.ts";

export const WORD_FEATURES = 18;
export const LINK_FEATURES = 6;

// Parts of a word's traits, as `packTraits` lays them out. Masks keep this file free of calls, which V8 would not inline.
const USAGE = 7;
const MEANING = 7 << 3;
const GIVEN = 3 << 6;
const FAMILY = 3 << 8;
const LOWER_CASE = 3 << 10;
const FREQUENCY = 3 << 12;
const PLACE = 1 << 14;
const ROLE = 15 << 15;
const COMMON = (2 << 12) | ROLE;
const SLOT_SHIFT = 32 - TAGGER_BITS;
const MIX = 0x2c1b3c6d;

/** Where the weight of a feature's value lies. */
export function slotOf(feature: number, value: number): number {
  return Math.imul((value ^ (value >>> 15)) + Math.imul(feature, 0x3c6ef372), 0x9e3779b1) >>> SLOT_SHIFT;
}

/** A word's role, or else a summary of its traits, in six bits. */
function sketch(traits: number): number {
  return traits & ROLE ? 32 + (traits >> 15) : (traits & USAGE) | ((traits >> 4) & 8) | ((traits >> 7) & 16);
}

/** Rare words go unnamed, so that the weights hold contexts and cannot hold the people of the training text. */
function identity(words: Words, word: number): number {
  return words.traits(word) & COMMON ? words.hash(word) : words.shape(word);
}

/** Writes the values of the features that say whether this word belongs to a name. */
export function wordFeatures(words: Words, word: number, values: Int32Array): void {
  const shape = words.shape(word);
  const traits = words.traits(word);
  const traitsBefore = words.traits(word - 1);
  const traitsAfter = words.traits(word + 1);
  const gapBefore = words.gap(word);
  const gapAfter = words.gap(word + 1);
  const shapeBefore = words.shape(word - 1);
  const shapeAfter = words.shape(word + 1);
  const before = Math.imul(traitsBefore & COMMON ? words.hash(word - 1) : shapeBefore, MIX);
  const after = Math.imul(traitsAfter & COMMON ? words.hash(word + 1) : shapeAfter, MIX);
  const twoBefore = gapBefore & BROKEN ? 0 : identity(words, word - 2);
  const twoAfter = gapAfter & BROKEN ? 0 : identity(words, word + 2);
  const small = shape === SMALL ? 1 : 0;
  const opens = gapBefore === SPACED ? 0 : 1;
  const closes = gapAfter === SPACED ? 0 : 1;

  values[0] = ((traits & (USAGE | MEANING | PLACE | ROLE)) << 1) | small;
  values[1] = ((traits & (GIVEN | FAMILY | LOWER_CASE)) << 3) | shape;
  values[2] = ((traits & (USAGE | LOWER_CASE | FREQUENCY)) << 4) | (opens << 3) | shape;
  values[3] = ((traits & (GIVEN | FAMILY | FREQUENCY | PLACE)) << 1) | small;
  values[4] = (traits & COMMON ? words.hash(word) : Math.min(words.length(word), 14) << 3) + shape;
  values[5] = before + ((gapBefore << 1) | small);
  values[6] = after + ((gapAfter << 1) | small);
  values[7] = twoBefore + small * MIX;
  values[8] = twoBefore + before;
  values[9] = twoAfter + (traitsAfter & ROLE);
  values[10] = (sketch(traitsBefore) << 20) | (gapBefore << 6) | (shapeBefore << 3) | shape;
  values[11] = (sketch(traitsAfter) << 20) | (gapAfter << 6) | (shapeAfter << 3) | shape;
  values[12] = (gapBefore << 17) | (gapAfter << 3) | shape;
  values[13] = (opens << 10) | (closes << 9) | (shapeBefore << 6) | (shapeAfter << 3) | shape;
  values[14] = (traitsBefore & ROLE) | ((words.traits(word - 2) & ROLE) << 4) | (gapBefore << 1) | small;
  values[15] = (traitsBefore & ROLE) | (sketch(traits) << 4) | (opens << 3) | shape;
  values[16] = closes ? small : ((traitsAfter & (MEANING | FAMILY | PLACE)) << 4) | (shapeAfter << 1) | small;
  values[17] = opens ? small : ((traitsBefore & (MEANING | GIVEN | PLACE)) << 4) | (shapeBefore << 1) | small;
}

/** Writes the values of the features, numbered after a word's, that say whether it continues the name before it. */
export function linkFeatures(words: Words, word: number, values: Int32Array): void {
  const traits = words.traits(word);
  const traitsBefore = words.traits(word - 1);
  const shapes = (words.shape(word) << 20) | (words.shape(word - 1) << 23);
  values[0] = shapes | words.gap(word);
  values[1] = shapes | (sketch(traitsBefore) << 6) | sketch(traits);
  values[2] = shapes | (traitsBefore & GIVEN) | (traits & (LOWER_CASE | FREQUENCY));
  values[3] = shapes | (traitsBefore & (GIVEN | LOWER_CASE)) | (traits & FAMILY);
  values[4] = shapes | (traitsBefore >> 15) | (traits & ROLE);
  // A German genitive ends a name, though a capitalised noun comes next.
  const isAfterS = words.text.charCodeAt(words.end(word - 1) - 1) === 115;
  values[5] = shapes | (traits & (USAGE | MEANING)) | (isAfterS ? 64 : 0) | ((traitsBefore & GIVEN) << 1);
}
