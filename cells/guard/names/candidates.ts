import { characters, UPPER } from "./characters.ts";
import {
  APOSTROPHE,
  AT,
  BRACE,
  BRACKET,
  BROKEN,
  DOT,
  EQUALS,
  firstMark,
  HYPHEN,
  lastMark,
  SLASH,
  SPACED,
  UNDERSCORE,
} from "./gap.ts";
import {
  familyOf,
  frequencyOf,
  givenOf,
  isEverydayWord,
  lowerCaseOf,
  meaningOf,
  placeOf,
  Role,
  roleOf,
  usageOf,
} from "./lexicon.ts";
import { CAPITALISED, CAPITALS, HUMPED, hasCapital, INITIAL, NUMBER, SMALL, type Words } from "./words.ts";

/** No name is longer, and the bound keeps the tagger's tables small. */
export const MAX_RUN = 24;

// What a word's traits allow. The low eight bits say, for each shape, whether it can open a name with no cue.
const MAY_OPEN = 1 << SMALL;
const MAY_FOLLOW = 1 << 8;
const MAY_BE_CAPITALISED = 1 << 9;
const WITH_CAPITAL = (1 << CAPITALISED) | (1 << CAPITALS) | (1 << HUMPED);

function chancesOf(traits: number): number {
  const usage = usageOf(traits);
  const meaning = meaningOf(traits);
  const given = givenOf(traits);
  const frequency = frequencyOf(traits);
  const isNameLike = meaning > 0 ? meaning >= 5 || (meaning >= 3 && usage >= 4) : usage >= 4;
  const isPlain = isEverydayWord(traits);
  const isListed = given > 0 || familyOf(traits) > 1;
  const isMostlyName = lowerCaseOf(traits) < 2 && (isNameLike || (given > 0 && meaning === 0));
  const opensSmall = isMostlyName || (given > 0 && isNameLike && frequency < 3 && (given > 1 || !isPlain));
  const opens =
    isNameLike ||
    (meaning === 0 ? isListed || (usage >= 2 && frequency < 2) : meaning >= (placeOf(traits) ? 4 : 3) && !isPlain);
  return (
    (1 << INITIAL) |
    (opensSmall ? MAY_OPEN : 0) |
    (opens ? WITH_CAPITAL : 0) |
    (!isPlain || (familyOf(traits) === 3 && frequency < 3) ? MAY_FOLLOW : 0) |
    (!isPlain || isListed || isNameLike || frequency < 3 ? MAY_BE_CAPITALISED : 0)
  );
}

const CHANCE_MASK = (1 << 15) - 1;
const chances = Uint16Array.from({ length: CHANCE_MASK + 1 }, (_, traits) => chancesOf(traits));
const CUES = (1 << Role.title) | (1 << Role.nameLabel) | (1 << Role.greeting) | (1 << Role.relative);
const NAME_LABEL = Role.nameLabel;
const cuesOfRole = Uint8Array.from({ length: 16 }, (_, role) => (role === NAME_LABEL ? 3 : (CUES >> role) & 1));
const shapesOfRole = Uint8Array.from({ length: 16 }, (_, role) => (role === Role.particle ? WITH_CAPITAL : 0));

/** The next word that may open a name, or the limit. One look-up in a table dismisses most words. */
export function nextOpening(words: Words, from: number): number {
  const { limit } = words;
  // Bit 0 is set by a cue before this word; a label sets bit 1 too, for "name is X".
  let cues = ((cuesOfRole[words.traits(from - 2) >> 15] ?? 0) >> 1) | (cuesOfRole[words.traits(from - 1) >> 15] ?? 0);
  for (let word = from; word < limit; word++) {
    const traits = words.traits(word);
    const shapes = (chances[traits & CHANCE_MASK] ?? 0) | (shapesOfRole[traits >> 15] ?? 0);
    if (((shapes >> words.shape(word)) | cues) & 1) return word;
    cues = (cues >> 1) | (cuesOfRole[traits >> 15] ?? 0);
  }
  return limit;
}

/** Whether one name can continue across the gap before this word. */
function joins(words: Words, word: number): boolean {
  const gap = words.gap(word);
  if (gap === SPACED) return true;
  const mark = lastMark(gap);
  if (gap & BROKEN || mark !== firstMark(gap)) return false;
  return mark === 0 || mark === HYPHEN || mark === APOSTROPHE || (mark === DOT && words.length(word - 1) <= 3);
}

const isGlued = (gap: number): boolean => (gap & (SPACED | BROKEN)) === 0;
const isPathMark = (mark: number): boolean => mark === DOT || mark === SLASH;

const CALL = (BRACKET << 9) | (BRACKET << 4);

/** "McKay" and "MacLeod" have their second capital early; "ChatCall" does not. A stray last capital is a missing space. */
function hasPrefix(words: Words, word: number): boolean {
  const start = words.start(word);
  const isCapital = (place: number): boolean => ((characters[words.text.charCodeAt(start + place)] ?? 0) & UPPER) !== 0;
  return (
    isCapital(1) ||
    isCapital(2) ||
    isCapital(3) ||
    familyOf(words.traits(word)) > 0 ||
    isCapital(words.length(word) - 1)
  );
}

/** Identifiers, paths and host names are not prose. */
function isInsideCode(words: Words, word: number): boolean {
  const before = words.gap(word);
  const after = words.gap(word + 1);
  if (words.shape(word) === HUMPED && !hasPrefix(words, word)) return true;
  if (before === SPACED && after === SPACED) return false;
  if (isGlued(before) && firstMark(before) === BRACE) return true;
  if (isGlued(before) && lastMark(before) === UNDERSCORE && firstMark(before) === UNDERSCORE) return true;
  if (isGlued(after) && firstMark(after) === UNDERSCORE) return true;
  if (words.shape(word) !== SMALL) return false;
  if (firstMark(after) === EQUALS || (before === CALL && lowerCaseOf(words.traits(word)) > 1)) return true;
  if (isGlued(after) && (firstMark(after) === AT || firstMark(after) === BRACKET)) return true;
  const isVersioned =
    words.shape(word + 1) === NUMBER || (words.shape(word + 2) === NUMBER && isGlued(words.gap(word + 2)));
  if (isGlued(after) && firstMark(after) === HYPHEN && isVersioned) return true;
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
  if (!(chance & MAY_FOLLOW) || lowerCaseOf(traits) === 3) return false;
  // A value in lower case after "name:" is more often a thing's, unless a list has it.
  if (firstMark(words.gap(word)) > DOT && givenOf(traits) === 0 && familyOf(traits) < 2) return false;
  const isAfterLabel = roleOf(words.traits(word - 2)) === NAME_LABEL && words.gap(word - 1) === SPACED;
  return ((CUES >> roleOf(words.traits(word - 1))) & 1) === 1 || isAfterLabel;
}

/** The end of the run of words from `from` on that could make up a name, or `from` itself. */
export function endOfRun(words: Words, from: number): number {
  let word = from;
  while (isCandidate(words, word, word > from) && !isInsideCode(words, word)) {
    word++;
    if (word - from === MAX_RUN || !joins(words, word)) break;
  }
  return word;
}
