import type { Span } from "../kinds.ts";
import { endOfMatch, groupsAt, matchesAt } from "./characters.ts";
import { cueBefore } from "./cues.ts";

const month = String.raw`(?:jan|jän|feb|f[eé]v|m[aä]r|maa|mrt|a[pbv]r|ma[yijg]|mei|ju[nli]|aug|ao[uû]|ago|se[pt]|o[ckut]t|nov|d[eé][czs]|dic|ene|gen|giu|lug|sty|lut|kwi|cze|lip|sie|wrz|pa[zź]|lis|gru)[a-zà-ž]{0,9}\.?`;
const day = String.raw`[0-3]?\d(?:st|nd|rd|th|er|\.|º|°)?`;
const year = String.raw`(?:1[89]|20)\d\d`;

/** Cheap enough for every number. Without a year after it, a day needs a month with a capital next to it. */
const dayOrYear =
  /\d{8}|\d{4}[-./]\d|[0-3]?\d(?![\d%])(?:[^\d\n]{1,24}\d\d|\w{0,2}\.? (?:of )?[A-Z])|(?<=[A-Z][a-z]{2,8}\.? (?:the )?)[0-3]?\d(?!\d)|\d\d?[ ./-]\d/y;

const dayFirst = new RegExp(
  [
    String.raw`[0-3]?\d ?([-./ ]) ?(?:[0-3]?\d|[IVX]{1,4}) ?[-./ ] ?(?:${year}|\d\d)`,
    String.raw`${year}[-./][01]?\d[-./][0-3]?\d`,
    String.raw`${day}[ /-]?(?:of |de )?${month}(?:,?[ /-]?(?:del? )?${year}|[ /-]\d\d)?`,
  ]
    .map((shape) => String.raw`${shape}(?![\da-su-z])`)
    .join("|"),
  "iy",
);
const compact = new RegExp(String.raw`(?:${year}[01]\d[0-3]\d|[0-3]\d[0-3]\d${year})\b`, "y");
const monthFirst = new RegExp(
  String.raw`(?<=\b(?=${month} )([a-zà-ž]{3,12}\.? (?:the )?))${day}(?:,? ${year})?\b`,
  "iy",
);

/** Every cue for a birth holds one of these. Most dates have none near, and this is cheaper than reading the words. */
const hint =
  /(?<=(?:b(?:orn|irth|day)|d\.?o\.?b|geb|n(?:é|ee?\b|a[cirsșş]|ăs)|\bur|f[öoø]d|ddn|cumple|synty|sz[üu]l).{0,60}\s{0,8})/iy;
const cueAfter = / (?:in [\p{L} -]{2,30} )?(?:geboren|zur Welt)| ?\((?:DOB|date of birth)\)/uy;

/** A date is personal only as a date of birth, so it needs a cue. A year alone identifies no one. */
export function birthDateAt(text: string, at: number): Span | undefined {
  if (!matchesAt(dayOrYear, text, at)) return undefined;
  let start = at;
  let end = endOfMatch(dayFirst, text, at);
  if (end < 0) end = endOfMatch(compact, text, at);
  if (end < 0) {
    const before = groupsAt(monthFirst, text, at)?.[1];
    if (before === undefined) return undefined;
    start -= before.length;
    end = monthFirst.lastIndex;
  }
  if (text.charAt(end - 1) === ".") end--;
  const cue = matchesAt(hint, text, start) ? cueBefore(text, start) : undefined;
  const cued =
    cue?.role === "BIRTH_DATE" &&
    !/(?:died|death|gest|mort|décéd|fallec|zmar)/.test(text.slice(Math.max(0, start - 20), start));
  return cued || matchesAt(cueAfter, text, end) ? { start, end, type: "BIRTH_DATE" } : undefined;
}
