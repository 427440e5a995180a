import { hashWord } from "./characters.ts";
import { familyOf, givenOf, lookUp, lowerCaseOf, meaningOf, placeOf, usageOf } from "./lexicon.ts";
import type { Tables } from "./model.ts";
import { gradeSpelling } from "./spelling.ts";

/** The German genitive, and the cases of Polish men's names. */
const endings = ["s", "a", "em", "owi"];

/** The traits of a capitalised word that no name list has: those of its stem ("Merkels"), or else of its spelling. */
export function traitsOfRareWord(
  { lexicon, spelling }: Tables,
  text: string,
  start: number,
  end: number,
  listed: number,
): number {
  const lastLetter = text.charCodeAt(end - 1);
  for (const ending of endings) {
    const stemEnd = end - ending.length;
    if (lastLetter !== ending.charCodeAt(ending.length - 1) || stemEnd - start < 3) continue;
    if (!text.startsWith(ending, stemEnd) || (listed !== 0 && ending !== "s")) continue;
    const stem = lookUp(lexicon, hashWord(text, start, stemEnd));
    const isName = usageOf(stem) >= 4 || meaningOf(stem) >= 5 || givenOf(stem) > 1 || familyOf(stem) > 2;
    if (lowerCaseOf(stem) < 2 && (isName || placeOf(stem))) return stem & 0x7fff;
  }
  return listed || gradeSpelling(spelling, text, start, end);
}
