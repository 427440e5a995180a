import { LEXICON_SLOTS } from "./lexicon.ts";
import { SPELLING_WEIGHTS } from "./spelling.ts";

export const TAGGER_BITS = 18;
export const TAGGER_WEIGHTS = 1 << TAGGER_BITS;
/** Stored weights are log-odds times this. */
export const TAGGER_SCALE = 24;

/** What is known of words out of context. */
export type Tables = { lexicon: Int32Array; spelling: Int8Array };
export type NameModel = Tables & { tagger: Int8Array };

// The file: magic, checksum of the rest, then the three tables, little-endian. New features need a new magic.
const MAGIC = 0x334d4e43;
const LEXICON_AT = 8;
const SPELLING_AT = LEXICON_AT + 4 * LEXICON_SLOTS;
const TAGGER_AT = SPELLING_AT + SPELLING_WEIGHTS;
const MODEL_BYTES = TAGGER_AT + TAGGER_WEIGHTS;

function checksum(view: DataView): number {
  let sum = 0;
  for (let at = LEXICON_AT; at < MODEL_BYTES; at += 4) {
    sum = Math.imul(sum ^ view.getInt32(at, true), 0x9e3779b1);
    sum ^= sum >>> 15;
  }
  return sum;
}

export function encodeModel({ lexicon, spelling, tagger }: NameModel): Uint8Array {
  const bytes = new Uint8Array(MODEL_BYTES);
  const view = new DataView(bytes.buffer);
  for (const [slot, held] of lexicon.entries()) view.setInt32(LEXICON_AT + 4 * slot, held, true);
  bytes.set(spelling, SPELLING_AT);
  bytes.set(tagger, TAGGER_AT);
  view.setInt32(0, MAGIC, true);
  view.setInt32(4, checksum(view), true);
  return bytes;
}

/** Throws on any damage: a model that quietly found fewer names would leak them. */
export function decodeModel(bytes: Uint8Array): NameModel {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (bytes.length !== MODEL_BYTES || view.getInt32(0, true) !== MAGIC || view.getInt32(4, true) !== checksum(view)) {
    throw new Error("The name model is damaged or belongs to another version. Install Cloister again.");
  }
  const lexicon = new Int32Array(LEXICON_SLOTS);
  for (let slot = 0; slot < LEXICON_SLOTS; slot++) lexicon[slot] = view.getInt32(LEXICON_AT + 4 * slot, true);
  return {
    lexicon,
    spelling: new Int8Array(bytes.subarray(SPELLING_AT, TAGGER_AT)),
    tagger: new Int8Array(bytes.subarray(TAGGER_AT)),
  };
}
