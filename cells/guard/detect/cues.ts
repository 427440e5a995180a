import { isDigit, isWordUnit } from "./characters.ts";
import { ambiguousCues, numberEnding, plainWord, type Role, roleOf, roleOfPair } from "./cue-words.ts";

export type Cue = {
  role: Exclude<Role, "filler">;
  /** How many words with a meaning of their own stand between the cue and the value. */
  distance: number;
  /** A word such as "number", or a number sign, goes with the cue. */
  numbered: boolean;
  /** The value is that of a field: a colon or an equals sign comes before it. */
  labelled: boolean;
};

const maxWords = 8;
const maxReach = 96;
const maxDistance = 4;

/** The nearest word of the same sentence that says what the value at `start` is. */
export function cueBefore(text: string, start: number): Cue | undefined {
  const { words, gap } = wordsBefore(text, start);
  if (words.length === 0) return undefined;
  const labelled = /[:=|]/.test(gap);
  let numbered = /[#№]/.test(gap);
  let distance = 0;
  let weak: Cue | undefined;
  for (let index = 0; index < words.length && distance <= maxDistance; index++) {
    const word = words[index] ?? "";
    const role = roleOfPair(words[index + 1] ?? "", word) ?? roleOf(word);
    if (role === undefined) distance++;
    else if (role === "number") {
      numbered = true;
      if (distance === 0) weak ??= { role, distance, numbered, labelled };
    } else if (role !== "filler") {
      numbered ||= numberEnding.test(word) || words.slice(index + 1, index + 4).some((one) => roleOf(one) === "number");
      const cue = { role, distance, numbered, labelled };
      // "Date of birth of the patient" and "phone at work" take their meaning from the farther word.
      if (role !== "subject" && role !== "contact")
        return weak?.role === "subject" && weak.numbered && distance > weak.distance ? weak : cue;
      if (!weak || weak.role === "number") weak = cue;
    }
  }
  return weak;
}

/** Nearest first, back to another number or the start of the sentence. Keys in camel case count as several words. */
function wordsBefore(text: string, start: number): { words: string[]; gap: string } {
  const limit = Math.max(0, start - maxReach);
  const words: string[] = [];
  let gap = "";
  let at = start;
  while (words.length < maxWords) {
    const gapEnd = at;
    while (at > limit && !isWordUnit(text.charCodeAt(at - 1))) at--;
    if (at === limit || isDigit(text.charCodeAt(at - 1))) break;
    const between = text.slice(at, gapEnd);
    const wordEnd = at;
    do at--;
    while (at > limit && continuesWord(text.charCodeAt(at - 1), text.charCodeAt(at)));
    const written = text.slice(at, wordEnd);
    const word = plainWord(written);
    if (words.length === 0) gap = between;
    if (between !== " " && separates(between, word, words.length === 0)) break;
    words.push(ambiguousCues.has(word) && !isMeantAsCue(written, between, words.at(-1)) ? "" : word);
  }
  return { words, gap };
}

function isMeantAsCue(written: string, after: string, nextWord: string | undefined): boolean {
  return written === written.toUpperCase() || /[:=#]/.test(after) || roleOf(nextWord ?? "") === "number";
}

function continuesWord(before: number, after: number): boolean {
  const hump = before >= 97 && before <= 122 && after >= 65 && after <= 90;
  return isWordUnit(before) && !isDigit(before) && !hump;
}

function separates(between: string, word: string, nextToValue: boolean): boolean {
  if (/[;!{}<$€£*/]/.test(between) && !(nextToValue ? /^[\s*:/]+$/ : /^ ?\/ ?$/).test(between)) return true;
  // A label may stand on the line above its value, but a line before that belongs to another field.
  if (between.includes("\n"))
    return !nextToValue || /[.,]\s*\n/.test(between) || (!between.includes(":") && between.length > 2);
  // A full stop after a short word is likely to mark an abbreviation.
  return /[.?] /.test(between) && word.length > 5 && !between.includes(":");
}
