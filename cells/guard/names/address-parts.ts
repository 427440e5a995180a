import {
  APOSTROPHE,
  AT,
  BLANK_LINE,
  BROKEN,
  COLON,
  COMMA,
  DASH,
  DOT,
  firstMark,
  HASH,
  HYPHEN,
  lastMark,
  ORDINAL,
  SLASH,
  SPACED,
} from "./gap.ts";
import { frequencyOf, givenOf, isEverydayWord, lowerCaseOf, meaningOf, placeOf, Role, roleOf } from "./lexicon.ts";
import { ABBREVIATED, CLOSES, CONNECTS, ENDS, kindOf, NUMBER_SIGN, SURE_UNIT, UNIT } from "./street-words.ts";
import { CAPITALS, hasCapital, INITIAL, NONE, NUMBER, SMALL, SYMBOL, type Words } from "./words.ts";

const MAX_TAIL_WORDS = 18;

export function isFunctionWord(words: Words, word: number): boolean {
  const traits = words.traits(word);
  return lowerCaseOf(traits) === 3 && frequencyOf(traits) === 3;
}

function isAbbreviation(words: Words, word: number): boolean {
  return words.length(word) === 1 || (kindOf(words, word) & ABBREVIATED) !== 0;
}

/** Whether a street's name can continue across the gap before this word. */
export function continuesName(words: Words, word: number): boolean {
  const gap = words.gap(word);
  if (gap & BROKEN) return false;
  const mark = firstMark(gap);
  if (mark === DOT || mark === SLASH) return isAbbreviation(words, word - 1);
  return mark === lastMark(gap) && (mark === 0 || mark === HYPHEN || mark === APOSTROPHE || mark === ORDINAL);
}

function separatesParts(mark: number): boolean {
  return mark === 0 || mark === COMMA || mark === HYPHEN || mark === DASH || mark === SLASH || mark === ORDINAL;
}

/** After an empty line, or the marks of a quoted one, only a flat or a place carries an address on. */
function opensAddressLine(words: Words, word: number): boolean {
  if (kindOf(words, word) & SURE_UNIT) return true;
  const isPlace = placeOf(words.traits(word)) === 1 && !isEverydayWord(words.traits(word));
  if (words.gap(word) & BLANK_LINE)
    return isPlace && (words.shape(word + 1) === NUMBER || words.shape(word + 2) === NUMBER);
  return isPlace || (hasCapital(words.shape(word)) && (words.gap(word + 1) & BROKEN) !== 0);
}

/** Whether an address can continue across the gap before this word. */
export function continuesAddress(words: Words, word: number): boolean {
  const gap = words.gap(word);
  if (gap === SPACED) return true;
  if (words.shape(word) === NONE) return false;
  const isIndented = firstMark(gap) !== 0 && words.text.charCodeAt(words.end(word - 1)) === 10;
  if (gap & BLANK_LINE || isIndented) return opensAddressLine(words, word);
  const first = firstMark(gap);
  const last = lastMark(gap);
  if (first !== DOT)
    return (separatesParts(first) || first === HASH) && (separatesParts(last) || last === HASH || last === DOT);
  if (last !== DOT) return separatesParts(last);
  const isUnitNext = (kindOf(words, word) & UNIT) !== 0;
  if (gap & BROKEN) return isUnitNext || (kindOf(words, word - 1) & ABBREVIATED) !== 0;
  return isUnitNext || words.shape(word) === NUMBER || isAbbreviation(words, word - 1);
}

function opensSomethingElse(words: Words, word: number): boolean {
  const after = words.gap(word + 1);
  const mark = firstMark(after);
  if (mark === COLON || mark === AT) return true;
  if (after >> 4 !== 0 && !(after & (SPACED | BROKEN)) && firstMark(words.gap(word + 2)) === AT) return true;
  return (kindOf(words, word) & ENDS) !== 0 && (words.length(word) > 1 || words.shape(word + 1) === SMALL);
}

/** Only a comma, a new line or a postcode comes next, as after a town. */
function isLineEnd(words: Words, word: number): boolean {
  return words.gap(word + 1) !== SPACED || words.shape(word + 1) === NUMBER;
}

/** The last word of the flat, postcode, town and country that follow a street ending at `last`. */
export function endOfTail(words: Words, last: number): number {
  let end = last;
  let digitsInRow = 0;
  for (let word = last + 1; word <= last + MAX_TAIL_WORDS && continuesAddress(words, word); word++) {
    if (opensSomethingElse(words, word)) break;
    const shape = words.shape(word);
    const kind = kindOf(words, word);
    const traits = words.traits(word);
    const length = words.length(word);
    const gap = words.gap(word);
    digitsInRow = shape === NUMBER ? digitsInRow + length : 0;
    if (shape === NUMBER || shape === SYMBOL) {
      if (length > 7 || digitsInRow > 11) break;
      end = word;
    } else if (kind & UNIT || shape === INITIAL || (shape === CAPITALS && length <= 3)) end = word;
    else if (hasCapital(shape)) {
      const opensSentence = gap & BROKEN || firstMark(gap) === DOT;
      if (roleOf(traits) === Role.title && !(kind & CLOSES)) break;
      if (gap !== SPACED && givenOf(traits) > 1 && meaningOf(traits) > 5 && !isLineEnd(words, word)) break;
      if (opensSentence && words.gap(word + 1) === SPACED && words.shape(word + 1) === SMALL && !placeOf(traits)) break;
      if (opensSentence && lowerCaseOf(traits) > 1 && frequencyOf(traits) > 1 && !(kind & CONNECTS)) {
        if (!placeOf(traits) && !hasCapital(words.shape(word + 1))) break;
        if (isFunctionWord(words, word + 1)) break;
      }
      end = word;
    } else if (length === 1 && (gap & SPACED) === 0) end = word;
    else if (length === 1 && words.shape(word - 1) === NUMBER && words.gap(word + 1) !== SPACED) end = word;
    else if (placeOf(traits) && lowerCaseOf(traits) < 2) end = word;
    else if (!isEverydayWord(traits) && (gap !== SPACED || words.length(word + 1) === 5) && isLineEnd(words, word))
      end = word;
    else if (!(kind & (CONNECTS | NUMBER_SIGN)) || !hasCapital(words.shape(word - 1))) break;
  }
  return end;
}
