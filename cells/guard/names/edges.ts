import { ACCENT, characters, DIGIT, HASH_PRIME, hashWord } from "./characters.ts";
import { lookUp } from "./lexicon.ts";

/** Text is cut into words this many characters at a time, so that the tables here never grow. */
export const BLOCK = 2048;

// V8 builds a module's own constants into the code, but loads imported and exported ones at each use.
const table = characters;
const PRIME = HASH_PRIME;
const HAS_ACCENT = ACCENT << 4;
const HAS_DIGIT = DIGIT << 4;
const offsets = new Int32Array(BLOCK + 4);
const hashes = new Int32Array(BLOCK + 4);
const listed = new Int32Array(BLOCK + 4);
const flags = new Int32Array(BLOCK + 4);

/**
 * Even edges start words and odd edges end them. The low 20 bits of `flags` describe the character at the edge. An end
 * also has the word's hash, its listed traits, and above those bits the flags of all its characters but the first.
 */
export const edges = { offsets, hashes, listed, flags };

/**
 * Finds the edges in one block and returns their count. `previous` is the count of the block before, or 0: a word that
 * was open there becomes the first word here.
 */
export function findEdges(text: string, from: number, previous: number, lexicon: Int32Array): number {
  const to = Math.min(from + BLOCK, text.length);
  let count = previous & 1;
  let wasInWord = count === 0 ? 0 : -1;
  let hash = (hashes[previous] ?? 0) & wasInWord;
  let seen = (flags[previous] ?? 0) & wasInWord;
  offsets[0] = offsets[previous - count] ?? 0;
  flags[0] = flags[previous - count] ?? 0;
  // Masks stand in for branches: the processor cannot guess where a word ends, and each wrong guess is slow.
  for (let at = from; at < to; at++) {
    const character = table[text.charCodeAt(at)] ?? 0;
    const isInWord = (0xffff - character) >> 31;
    offsets[count] = at;
    hashes[count] = hash;
    flags[count] = seen | character;
    count -= isInWord ^ wasInWord;
    hash = Math.imul(hash ^ (character & 0xffff), PRIME) & isInWord;
    seen = (seen | ((character & 0xf0000) << 4)) & wasInWord;
    wasInWord = isInWord;
  }
  offsets[count] = to;
  hashes[count] = hash;
  flags[count] = seen;
  if (to === text.length) count -= wasInWord;
  // Without this loop the function is short enough for V8 to inline, and the one above then runs a third slower.
  for (let end = 1; end < count; end += 2) {
    const atEnd = flags[end] ?? 0;
    if (atEnd & HAS_ACCENT) hashes[end] = hashWord(text, offsets[end - 1], offsets[end]);
    listed[end] = atEnd & HAS_DIGIT ? 0 : lookUp(lexicon, hashes[end] ?? 0);
  }
  return count;
}
