import { APOSTROPHE, AT, BROKEN, DOT, firstMark, HYPHEN, lastMark, SLASH, SPACED, UNDERSCORE } from "./gap.ts";
import {
  familyOf,
  frequencyOf,
  givenOf,
  isEverydayWord,
  lowerCaseOf,
  meaningOf,
  Role,
  roleOf,
  usageOf,
} from "./lexicon.ts";
import { hasCapital, INITIAL, SMALL, type Words } from "./words.ts";

/** No name is longer, and the bound keeps the tagger's tables small. */
export const MAX_RUN = 24;

const MAY_OPEN = 1;
const MAY_FOLLOW = 2;
const MAY_BE_CAPITALISED = 4;

function chancesOf(traits: number): number {
  const isNameLike = usageOf(traits) >= 4 || meaningOf(traits) >= 5;
  const isListed = givenOf(traits) > 0 || familyOf(traits) > 1;
  const opens = lowerCaseOf(traits) < 3 ? isNameLike || givenOf(traits) > 1 : givenOf(traits) > 1 && isNameLike;
  const isPlain = isEverydayWord(traits);
  return (
    (opens && (lowerCaseOf(traits) < 3 || frequencyOf(traits) < 3) ? MAY_OPEN : 0) |
    (!isPlain || (familyOf(traits) === 3 && frequencyOf(traits) < 3) ? MAY_FOLLOW : 0) |
    (!isPlain || isListed || isNameLike || frequencyOf(traits) < 3 ? MAY_BE_CAPITALISED : 0)
  );
}

const CHANCE_MASK = (1 << 14) - 1;
const chances = Uint8Array.from({ length: CHANCE_MASK + 1 }, (_, traits) => chancesOf(traits));

/** Whether one name can continue across the gap before this word. */
function joins(words: Words, word: number): boolean {
  const gap = words.gap(word);
  if (gap === SPACED) return true;
  const mark = lastMark(gap);
  if (gap & BROKEN || mark !== firstMark(gap)) return false;
  return mark === 0 || mark === HYPHEN || mark === APOSTROPHE || (mark === DOT && words.length(word - 1) <= 3);
}

/** Identifiers, paths and host names are not prose. */
function isInsideCode(words: Words, word: number): boolean {
  const before = words.gap(word);
  const after = words.gap(word + 1);
  if (before === SPACED && after === SPACED) return false;
  const isGlued = (gap: number): boolean => (gap & (SPACED | BROKEN)) === 0;
  if (isGlued(before) && lastMark(before) === UNDERSCORE && firstMark(before) === UNDERSCORE) return true;
  if (isGlued(after) && (firstMark(after) === UNDERSCORE || firstMark(after) === AT)) return true;
  if (words.shape(word) !== SMALL) return false;
  const isPathMark = (mark: number): boolean => mark === DOT || mark === SLASH;
  return (isGlued(before) && isPathMark(lastMark(before))) || (isGlued(after) && isPathMark(firstMark(after)));
}

function isCandidate(words: Words, word: number, continues: boolean): boolean {
  const shape = words.shape(word);
  const traits = words.traits(word);
  const chance = chances[traits & CHANCE_MASK] ?? 0;
  if (shape !== SMALL) {
    if (!hasCapital(shape)) return false;
    return shape === INITIAL || (chance & MAY_BE_CAPITALISED) !== 0 || roleOf(traits) === Role.particle;
  }
  if (chance & MAY_OPEN) return true;
  if (roleOf(traits) === Role.particle) {
    const isAnchored = continues || roleOf(words.traits(word - 1)) === Role.title;
    const leadsOn = hasCapital(words.shape(word + 1)) || roleOf(words.traits(word + 1)) === Role.particle;
    return isAnchored && (leadsOn || ((chances[words.traits(word + 1) & CHANCE_MASK] ?? 0) & MAY_OPEN) !== 0);
  }
  if (continues && words.shape(word - 1) === SMALL) return (chance & MAY_FOLLOW) !== 0 || words.length(word) === 1;
  if (!(chance & MAY_FOLLOW)) return false;
  const cue = roleOf(words.traits(word - 1));
  return cue === Role.title || cue === Role.nameLabel || cue === Role.greeting;
}

/**
 * The end of the run of words from `from` on that could make up a name, or `from` itself. Only runs reach the tagger:
 * one look-up in a table dismisses most words.
 */
export function endOfRun(words: Words, from: number): number {
  let word = from;
  while (isCandidate(words, word, word > from) && !isInsideCode(words, word)) {
    word++;
    if (word - from === MAX_RUN || !joins(words, word)) break;
  }
  return word;
}
