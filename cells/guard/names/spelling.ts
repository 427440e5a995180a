import { characters } from "./characters.ts";

const SPELLING_BITS = 17;
export const SPELLING_WEIGHTS = 1 << SPELLING_BITS;
/** Stored weights are log-odds times this. */
export const SPELLING_SCALE = 32;
const MAX_LETTERS = 24;
export const MAX_SPELLING_FEATURES = 2 * MAX_LETTERS + 3;

const slot = (key: number): number => Math.imul(key, 0x9e3779b1) >>> (32 - SPELLING_BITS);

/** Writes the slots of a word's length and of its runs of three and four letters, and returns their count. */
export function spellingFeatures(text: string, start: number, end: number, slots: Int32Array): number {
  const from = Math.max(start, end - MAX_LETTERS);
  let count = 0;
  let recent = 1;
  slots[count++] = slot(end - from);
  for (let at = from; at <= end; at++) {
    recent = (recent << 8) | (at < end ? (characters[text.charCodeAt(at)] ?? 0) & 0xff : 2);
    slots[count++] = slot(recent & 0xffffff);
    slots[count++] = slot(~recent);
  }
  return count;
}

/** Log-odds of being a name, on the lexicon's scale of 1 to 7. */
export function gradeOf(logOdds: number): number {
  return Math.max(1, Math.min(7, Math.round(4 + logOdds / 1.1)));
}

const scratch = new Int32Array(MAX_SPELLING_FEATURES);

/** How much an unlisted word is spelt like a name: "Wiśniewska" is, "Kassenbelegnummer" is not. */
export function gradeSpelling(weights: Int8Array, text: string, start: number, end: number): number {
  const count = spellingFeatures(text, start, end, scratch);
  let sum = 0;
  for (let feature = 0; feature < count; feature++) sum += weights[scratch[feature] ?? 0] ?? 0;
  return gradeOf(sum / SPELLING_SCALE);
}
