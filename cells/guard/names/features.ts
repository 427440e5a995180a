import { BROKEN, SPACED } from "./gap.ts";
import { frequencyOf, givenOf, lowerCaseOf, roleOf, usageOf } from "./lexicon.ts";
import { TAGGER_BITS } from "./model.ts";
import { hasCapital, SMALL, type Words } from "./words.ts";

export const WORD_FEATURES = 20;
export const LINK_FEATURES = 5;

function slot(feature: number, first: number, second: number): number {
  const mixed = Math.imul(first + Math.imul(feature, 0x3c6ef372), 0x85ebca6b);
  return Math.imul((mixed ^ (mixed >>> 15)) + second, 0x9e3779b1) >>> (32 - TAGGER_BITS);
}

/** A word in ten bits: its shape, with its role or else a summary of its traits. */
function sketch(words: Words, word: number): number {
  const traits = words.traits(word);
  const role = roleOf(traits);
  const summary = usageOf(traits) | (givenOf(traits) > 1 ? 8 : 0) | (lowerCaseOf(traits) > 1 ? 16 : 0);
  return words.shape(word) | ((role > 0 ? 64 + role : summary) << 3);
}

/** Rare words go unnamed, so that the weights hold contexts and cannot hold the people of the training text. */
function identity(words: Words, word: number): number {
  const traits = words.traits(word);
  return frequencyOf(traits) >= 2 || roleOf(traits) > 0 ? words.hash(word) : words.shape(word);
}

/** Writes the slots of the weights that say whether this word belongs to a name. */
export function wordFeatures(words: Words, word: number, slots: Int32Array): void {
  const shape = words.shape(word);
  const traits = words.traits(word);
  const traitsBefore = words.traits(word - 1);
  const traitsAfter = words.traits(word + 1);
  const gapBefore = words.gap(word);
  const gapAfter = words.gap(word + 1);
  const shapeBefore = words.shape(word - 1);
  const shapeAfter = words.shape(word + 1);
  const before = identity(words, word - 1);
  const after = identity(words, word + 1);
  const twoBefore = gapBefore & BROKEN ? 0 : identity(words, word - 2);
  const small = shape === SMALL ? 1 : 0;
  const opening = gapBefore === SPACED ? 0 : 8;
  const own = sketch(words, word);
  const shapes = shape | (shapeBefore << 3) | (shapeAfter << 6);
  const cased = (hasCapital(words.shape(word - 2)) ? 1 : 0) | (hasCapital(words.shape(word + 2)) ? 2 : 0);

  slots[0] = slot(0, shape, Math.min(words.length(word), 14));
  slots[1] = slot(1, small, traits & 0x403f);
  slots[2] = slot(2, shape, traits & 0x0fc0);
  slots[3] = slot(3, shape | opening, traits & 0x3c07);
  slots[4] = slot(4, small, traits & 0x73c0);
  slots[5] = slot(5, shape, roleOf(traits));
  slots[6] = slot(6, identity(words, word), small);
  slots[7] = slot(7, before, (gapBefore << 1) | small);
  slots[8] = slot(8, after, (gapAfter << 1) | small);
  slots[9] = slot(9, twoBefore, small);
  slots[10] = slot(10, twoBefore, before);
  slots[11] = slot(11, gapAfter & BROKEN ? 0 : identity(words, word + 2), roleOf(traitsAfter));
  slots[12] = slot(12, sketch(words, word - 1), (gapBefore << 3) | shape);
  slots[13] = slot(13, sketch(words, word + 1), (gapAfter << 3) | shape);
  slots[14] = slot(14, gapBefore, (gapAfter << 3) | shape);
  slots[15] = slot(15, shapes | (cased << 9), opening | (gapAfter === SPACED ? 0 : 1));
  slots[16] = slot(16, roleOf(traitsBefore) | (roleOf(words.traits(word - 2)) << 4), (gapBefore << 1) | small);
  slots[17] = slot(17, own, roleOf(traitsBefore) | (opening << 1));
  slots[18] = slot(18, gapAfter === SPACED ? (traitsAfter & 0x4338) + 1 : 0, shapeAfter | (small << 3));
  slots[19] = slot(19, gapBefore === SPACED ? (traitsBefore & 0x40f8) + 1 : 0, shapeBefore | (small << 3));
}

/** Writes the slots of the weights that say whether this word and the one before belong to the same name. */
export function linkFeatures(words: Words, word: number, slots: Int32Array): void {
  const gap = words.gap(word);
  const traits = words.traits(word);
  const traitsBefore = words.traits(word - 1);
  const shapes = words.shape(word) | (words.shape(word - 1) << 3);
  slots[0] = slot(32, gap, shapes);
  slots[1] = slot(33, sketch(words, word - 1), sketch(words, word));
  slots[2] = slot(34, shapes, givenOf(traitsBefore) | (traits & 0x3c00));
  slots[3] = slot(35, shapes, (traitsBefore & 0x0cc0) | (traits & 0x0300));
  slots[4] = slot(36, shapes, roleOf(traitsBefore) | (roleOf(traits) << 4));
}
