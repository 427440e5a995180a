import { continuesAddress, continuesName, isFunctionWord } from "./address-parts.ts";
import { hashWord } from "./characters.ts";
import { BROKEN, COMMA, DOT, firstMark, HYPHEN, SLASH, SPACED } from "./gap.ts";
import { isEverydayWord, placeOf, Role, roleOf } from "./lexicon.ts";
import {
  AMBIGUOUS,
  BOX,
  CLOSES,
  CLOSES_BEFORE_NUMBER,
  CONNECTS,
  isCompoundStreet,
  kindOf,
  NUMBER_SIGN,
  OPENS,
  OPENS_AFTER_NUMBER,
  RESIDES,
  SURE_UNIT,
} from "./street-words.ts";
import { CAPITALISED, CAPITALS, hasCapital, NONE, NUMBER, SMALL, type Words } from "./words.ts";

export const NOT_FOUND = -1;
const MAX_NAME_WORDS = 7;
const BOX_WORD = hashWord("box");

export function looksLikeYear(words: Words, word: number): boolean {
  if (words.length(word) !== 4) return false;
  const start = words.start(word);
  const century = (words.text.charCodeAt(start) - 48) * 10 + words.text.charCodeAt(start + 1) - 48;
  return century >= 18 && century <= 20;
}

/** Steps back over at most `count` capitalised words that belong to the same name. */
export function startOfName(words: Words, last: number, count: number): number {
  let first = last;
  while (last - first < count && continuesName(words, first) && hasCapital(words.shape(first - 1))) {
    if (isFunctionWord(words, first - 1) && words.gap(first) === SPACED) break;
    first--;
  }
  return first;
}

/** "Calle Mayor, 5", "Berliner Straße 5", "Kerkstraat 5": the first word, given the number. */
export function streetBeforeNumber(words: Words, number: number): number {
  let last = number - 1;
  if (!continuesAddress(words, number) || words.gap(number) & BROKEN) return NOT_FOUND;
  while (number - last < 3 && kindOf(words, last) & NUMBER_SIGN) last--;
  const isYear = looksLikeYear(words, number);
  const lastKind = kindOf(words, last);
  const isCapitalised = hasCapital(words.shape(last));
  if (lastKind & CLOSES_BEFORE_NUMBER && !isYear && firstMark(words.gap(number)) !== COMMA) {
    const first = startOfName(words, last, 3);
    if (first < last) return first;
    if (!(lastKind & AMBIGUOUS) && !isCapitalised && !isFunctionWord(words, last - 1) && words.gap(last) === SPACED) {
      if (words.shape(last - 1) === SMALL && !isEverydayWord(words.traits(last - 1))) return last - 1;
    }
  }
  if (!isYear && words.length(last) > 5 && !isEverydayWord(words.traits(last)) && isCompoundStreet(words, last)) {
    if (isCapitalised || words.length(last) > 8) return startOfName(words, last, 2);
  }
  let smallWords = 0;
  let found = NOT_FOUND;
  for (let word = last; last - word <= MAX_NAME_WORDS; word--) {
    const kind = kindOf(words, word);
    const shape = words.shape(word);
    if (kind & OPENS && word < last) {
      const isMarked =
        shape !== SMALL || words.gap(word + 1) !== SPACED || roleOf(words.traits(word - 1)) === Role.locative;
      const isSure = kind & AMBIGUOUS ? isMarked && smallWords === 0 && isCapitalised && !isYear : true;
      const isLetter = words.length(word) === 1 && firstMark(words.gap(word + 1)) !== SLASH;
      if (isSure && !isLetter && !(kindOf(words, last) & CONNECTS)) found = word;
    } else if (shape === SMALL && !(kind & CONNECTS)) {
      if (isYear || ++smallWords > 3 || isFunctionWord(words, word)) break;
    } else if (shape === NONE || (shape === NUMBER && (word === last || found !== NOT_FOUND))) break;
    if (kind & OPENS && shape === SMALL && kind & AMBIGUOUS && words.gap(word + 1) === SPACED) break;
    if (!continuesName(words, word)) break;
  }
  return found;
}

/** "5 High Street", "5 bis, rue Haute": the last word, given the number. */
export function streetAfterNumber(words: Words, number: number): number {
  const gap = words.gap(number + 1);
  if (gap !== SPACED && (firstMark(gap) !== COMMA || gap & BROKEN)) return NOT_FOUND;
  const opener =
    words.length(number + 1) === 3 && kindOf(words, number + 2) & OPENS_AFTER_NUMBER ? number + 2 : number + 1;
  const openerKind = kindOf(words, opener);
  if (openerKind & OPENS_AFTER_NUMBER) {
    let last = NOT_FOUND;
    for (let word = opener + 1; word - opener <= MAX_NAME_WORDS && continuesName(words, word); word++) {
      if (hasCapital(words.shape(word))) last = word;
      else if (kindOf(words, word) & CONNECTS) continue;
      else if (openerKind & AMBIGUOUS || isFunctionWord(words, word)) break;
      else if (last === NOT_FOUND || (words.shape(last) === SMALL && !isEverydayWord(words.traits(word)))) last = word;
      else break;
    }
    if (last !== NOT_FOUND && !(openerKind & AMBIGUOUS && looksLikeYear(words, number))) return last;
  }
  if (gap !== SPACED) return NOT_FOUND;
  let smallWords = 0;
  for (let word = number + 1; word - number <= 5 && continuesName(words, word); word++) {
    const kind = kindOf(words, word);
    const shape = words.shape(word);
    if (kind & CLOSES && word > number + 1) {
      if (!(kind & AMBIGUOUS)) return word;
      const isCount = words.length(number) === 1 && words.gap(word + 1) === SPACED && !isFunctionWord(words, word + 1);
      if (smallWords === 0 && shape !== SMALL && !isCount && !looksLikeYear(words, number)) return word;
    }
    if (shape === SMALL && (++smallWords > 2 || kind & CLOSES || roleOf(words.traits(word)) >= Role.calendar)) break;
    if (shape === NONE) break;
  }
  return NOT_FOUND;
}

/** "12 Birchwood, Apt. 4" and "P.O. Box 4": the first word, given the last number. */
export function streetBeforeUnit(words: Words, number: number): number {
  const unit = number - 1;
  if (!continuesAddress(words, number)) return NOT_FOUND;
  const kind = kindOf(words, unit);
  if (kind & BOX) return unit;
  if (words.hash(unit) === BOX_WORD) {
    if (words.length(unit - 1) === 1 && words.length(unit - 2) === 1) return unit - 2;
    if (words.shape(unit - 1) === CAPITALS && words.length(unit - 1) === 2) return unit - 1;
    return words.shape(unit - 1) === NUMBER && words.length(number) > 2 ? startOfName(words, unit - 1, 1) : NOT_FOUND;
  }
  if (!(kind & SURE_UNIT)) return NOT_FOUND;
  let first = NOT_FOUND;
  for (let word = unit - 1; unit - word <= 9 && continuesAddress(words, word + 1); word--) {
    const shape = words.shape(word);
    if (shape === NUMBER) first = word === unit - 1 ? startOfName(words, word, 3) : word;
    else if (shape === SMALL && isFunctionWord(words, word) && !(kindOf(words, word) & CONNECTS)) break;
    if (shape === NONE || (first !== NOT_FOUND && words.gap(word) & BROKEN)) break;
  }
  return first === NOT_FOUND && firstMark(words.gap(number)) === DOT ? unit : first;
}

function isPostcodeAndTown(words: Words, word: number): boolean {
  if (words.shape(word) !== NUMBER || !continuesAddress(words, word)) return false;
  const isSplit = firstMark(words.gap(word + 1)) === HYPHEN && words.length(word + 1) === 3;
  const town = isSplit ? word + 2 : word + 1;
  if (!hasCapital(words.shape(town)) || words.gap(town) !== SPACED) return false;
  return isSplit || words.length(word) === 5 || (words.length(word) === 4 && placeOf(words.traits(town)) === 1);
}

/** A name with no word for "street", shown to be one by a postcode after it or by "lives at" before it. */
export function bareStreet(words: Words, number: number): number {
  const isNameBefore = words.shape(number - 1) === CAPITALISED && !(words.gap(number) & BROKEN);
  const isNameAfter = words.shape(number + 1) === CAPITALISED && words.gap(number + 1) === SPACED;
  if ((!isNameBefore && !isNameAfter) || looksLikeYear(words, number)) return NOT_FOUND;
  if (roleOf(words.traits(isNameBefore ? number - 1 : number + 1)) === Role.calendar) return NOT_FOUND;
  const first = isNameBefore ? startOfName(words, number - 1, 3) : number;
  if (isNameBefore && continuesAddress(words, number) && words.length(number) <= 4) {
    const next = firstMark(words.gap(number + 1)) === SLASH ? number + 2 : number + 1;
    if (isPostcodeAndTown(words, next)) return first;
  }
  return (kindOf(words, first - 1) | kindOf(words, first - 2)) & RESIDES ? first : NOT_FOUND;
}
