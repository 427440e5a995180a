import type { Span } from "../kinds.ts";
import { continuesAddress, endOfTail, isFunctionWord } from "./address-parts.ts";
import { hashWord } from "./characters.ts";
import { AT, BROKEN, COLON, DOT, firstMark, HYPHEN, lastMark, QUOTE, SLASH, SPACED } from "./gap.ts";
import { Role, roleOf } from "./lexicon.ts";
import { CONNECTS, kindOf, LABEL, TECHNICAL, UNIT } from "./street-words.ts";
import {
  bareStreet,
  looksLikeYear,
  NOT_FOUND,
  startOfName,
  streetAfterNumber,
  streetBeforeNumber,
  streetBeforeUnit,
} from "./streets.ts";
import { FIRST, hasCapital, NUMBER, SMALL, type Words } from "./words.ts";

const S = hashWord("s");
const N = hashWord("n");

/** The last word of a value labelled as an address, if it has both a name and a number. */
function labelledValue(words: Words, first: number): number {
  const hasLabel = (kindOf(words, first - 1) | (words.gap(first - 1) & BROKEN ? 0 : kindOf(words, first - 2))) & LABEL;
  if (!hasLabel || kindOf(words, first - 2) & TECHNICAL) return NOT_FOUND;
  if (words.shape(first) === NUMBER && words.gap(first + 1) === (DOT << 9) + (DOT << 4)) return NOT_FOUND;
  let hasName = false;
  let hasNumber = false;
  let last = first;
  for (; last - first < 12; last++) {
    const after = words.gap(last + 1);
    if (firstMark(after) === AT || firstMark(after) === COLON) return NOT_FOUND;
    const isSpaced = ((after | words.gap(last)) & SPACED) !== 0;
    hasName ||= isSpaced && words.length(last) > 2 && words.shape(last) < NUMBER && !isFunctionWord(words, last);
    hasNumber ||= words.shape(last) === NUMBER && words.length(last) <= 5;
    if (hasName && hasNumber && !(words.shape(first) === NUMBER && after === SPACED)) return last;
    if (after & BROKEN || !continuesAddress(words, last + 1)) break;
    if (words.shape(last) === SMALL && isFunctionWord(words, last) && !(kindOf(words, last) & CONNECTS)) break;
  }
  return hasName && hasNumber ? last : NOT_FOUND;
}

/** Spanish "s/n", for a house with no number. */
function isWithoutNumber(words: Words, word: number): boolean {
  return words.hash(word) === S && words.hash(word + 1) === N && firstMark(words.gap(word + 1)) === SLASH;
}

function mayBeHouseNumber(words: Words, word: number): boolean {
  if (words.shape(word) !== NUMBER || words.length(word) > 6) return false;
  const before = words.traits(word - 1);
  const isAfterStreet =
    !(roleOf(before) >= Role.calendar && roleOf(before) <= Role.locative) && !isFunctionWord(words, word - 1);
  if (hasCapital(words.shape(word + 1)) || (isAfterStreet && hasCapital(words.shape(word - 1)))) return true;
  return !looksLikeYear(words, word) || kindOf(words, word + 1) !== 0;
}

/** Takes in a flat, or the first of two numbers, that stands before the street. */
function startOfHead(words: Words, first: number): number {
  if (words.shape(first - 1) !== NUMBER || words.length(first - 1) > 5) return first;
  if (kindOf(words, first - 2) & UNIT && continuesAddress(words, first)) return first - 2;
  const gap = words.gap(first);
  return gap === SPACED || (firstMark(gap) === HYPHEN && !(gap & BROKEN)) ? first - 1 : first;
}

const DIGITS = NUMBER;

/** 1 for each gap that leads from a label to its value. */
const opensValue = Uint8Array.from({ length: 1 << 14 }, (_, gap) =>
  Number(firstMark(gap) === COLON || (firstMark(gap) === QUOTE && lastMark(gap) === QUOTE)),
);

function nextAnchor(words: Words, from: number): number {
  const { limit } = words;
  for (let word = from; word < limit; word++) {
    if (words.shape(word) === DIGITS || words.hash(word) === S || opensValue[words.gap(word)] === 1) return word;
  }
  return limit;
}

/** Every rule starts from a number or a label and looks a bounded way around it. */
export function findAddresses(words: Words): Span[] {
  const spans: Span[] = [];
  let free = FIRST;
  for (let word = nextAnchor(words, FIRST); word < words.limit; word = nextAnchor(words, word + 1)) {
    let first = word;
    let last = opensValue[words.gap(word)] ? labelledValue(words, word) : NOT_FOUND;
    if (last === NOT_FOUND && mayBeHouseNumber(words, word)) {
      last = streetAfterNumber(words, word);
      first = streetBeforeNumber(words, word);
      if (first === NOT_FOUND && last !== NOT_FOUND) first = word;
      if (first === NOT_FOUND) first = streetBeforeUnit(words, word);
      if (first === NOT_FOUND) first = bareStreet(words, word);
      if (first !== NOT_FOUND) last = Math.max(last, word);
    } else if (last === NOT_FOUND && isWithoutNumber(words, word)) {
      first = streetBeforeNumber(words, word);
      if (first === NOT_FOUND) first = startOfName(words, word - 1, 3);
      if (hasCapital(words.shape(word - 1))) last = word + 1;
    }
    if (last === NOT_FOUND) continue;
    first = startOfHead(words, first);
    word = endOfTail(words, last);
    spans.push({ start: words.start(Math.max(first, free)), end: words.end(word), type: "ADDRESS" });
    free = word + 1;
  }
  return spans;
}
