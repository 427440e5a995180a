/** What the lists say about a word. It is stored packed into 19 bits, called its traits; an unlisted word has 0. */
export type Entry = {
  /** 1 to 7: how much the company it keeps in text, or failing that its spelling, is like a name's. */
  usage: number;
  /** 1 to 7: how near its word vector lies to those of names; 0 without one. */
  meaning: number;
  /** 0 to 3: how widely it is listed as a given name. */
  given: number;
  /** 0 to 3: the same, as a family name. */
  family: number;
  /** 0 to 3: from never to nearly always written in lower case. */
  lowerCase: number;
  /** 0 to 3. */
  frequency: number;
  /** 0 or 1. */
  place: number;
  role: number;
};

export const Role = {
  title: 1,
  particle: 2,
  nameLabel: 3,
  occupation: 4,
  relative: 5,
  speech: 6,
  greeting: 7,
  organisation: 8,
  landmark: 9,
  calendar: 10,
  article: 11,
  locative: 12,
  conjunction: 13,
  thing: 14,
  agent: 15,
} as const;

export function packTraits({ usage, meaning, given, family, lowerCase, frequency, place, role }: Entry): number {
  const listed = (given << 6) | (family << 8) | (lowerCase << 10) | (frequency << 12) | (place << 14);
  return usage | (meaning << 3) | listed | (role << 15);
}

export const usageOf = (traits: number): number => traits & 7;
export const meaningOf = (traits: number): number => (traits >> 3) & 7;
export const givenOf = (traits: number): number => (traits >> 6) & 3;
export const familyOf = (traits: number): number => (traits >> 8) & 3;
export const lowerCaseOf = (traits: number): number => (traits >> 10) & 3;
export const frequencyOf = (traits: number): number => (traits >> 12) & 3;
export const placeOf = (traits: number): number => (traits >> 14) & 1;
export const roleOf = (traits: number): number => traits >> 15;
export const isEverydayWord = (traits: number): boolean => lowerCaseOf(traits) === 3 && frequencyOf(traits) >= 2;

const SLOT_BITS = 19;
const CHECK_BITS = 32 - SLOT_BITS;
const CHECK_MASK = (1 << CHECK_BITS) - 1;
const MAX_PROBES = 12;
const SLOT_MASK = (1 << SLOT_BITS) - 1;
export const LEXICON_SLOTS = 1 << SLOT_BITS;

/** The slot that holds the word or is free for it, or -1. A slot keeps traits above the low bits of the hash. */
function slotOf(lexicon: Int32Array, hash: number): number {
  const home = Math.imul(hash, 0x9e3779b1) >>> CHECK_BITS;
  for (let probe = 0; probe < MAX_PROBES; probe++) {
    const slot = (home + probe) & SLOT_MASK;
    const held = lexicon[slot] ?? 0;
    if (((held ^ hash) & CHECK_MASK) === 0 || held === 0) return slot;
  }
  return -1;
}

export function lookUp(lexicon: Int32Array, hash: number): number {
  const atHome = lexicon[Math.imul(hash, 0x9e3779b1) >>> CHECK_BITS] ?? 0;
  if (((atHome ^ hash) & CHECK_MASK) === 0) return atHome >>> CHECK_BITS;
  const slot = slotOf(lexicon, hash);
  return slot < 0 ? 0 : (lexicon[slot] ?? 0) >>> CHECK_BITS;
}

/** Earlier words win a collision and take the fewest probes, so add the frequent ones first. */
export function addWord(lexicon: Int32Array, hash: number, traits: number): void {
  const slot = slotOf(lexicon, hash);
  if (slot >= 0 && lexicon[slot] === 0) lexicon[slot] = (traits << CHECK_BITS) | (hash & CHECK_MASK);
}
