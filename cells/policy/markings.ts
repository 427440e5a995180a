import { higher } from "./labels.ts";
import { compilePattern } from "./pattern.ts";

/** The highest label that a marking in `text` gives, or `atLeast`. */
export type MarkingFinder = (text: string, atLeast: string) => string;

/** How far from a label's name the rest of its banner can lie. It keeps the scan linear. */
const reach = 200;

const lineBreak = /[\n\r\u2028\u2029]|\\[nr]|":\s?"/;
const decorationOnly = /^[\s*#=_~|/\\[\]()<>!+–—•·-]*$/;
const closesLine = /^[\s*#=_~|/\\[\]()<>!+–—•·.-]*(?:$|"\s*[,}\]])/;
const field = /^\W*(?:\p{L}+ )?(?:classification|marking|sensitivity|einstufung|clasificación)[\s*_]*:[\s*_]*$/iu;
const qualifiers = /^[^\p{L}\p{N}"'`]*(?:(?!NOT? |NON[ -])\p{Lu}{2,}(?:[ -]| [&–—-] )){0,3}$/u;
const caveat = /^(?:[*\])]*(?:\/\/|:\s|\s[–—|/-]\s|[–—])|[\])]|(?: [\p{Lu}&]+,?){1,6}[\s*#=.\])-]*$)/u;

export function markingFinder(labels: string[], markings: { pattern: string; label: string }[]): MarkingFinder {
  // `top-secret` is also written `TOP SECRET`. Longer names come first, so that it is not read as `secret`.
  const byLength = labels.slice(1).sort((one, other) => other.length - one.length);
  const names = new RegExp(byLength.map((label) => `(${label.replace(/[ _-]/g, "[ _-]")})`).join("|") || "(?!)", "gi");
  const patterns = markings.map(({ pattern, label }) => ({ label, expression: compilePattern(pattern) }));

  return (written, atLeast) => {
    const text = visible(written);
    let highest = atLeast;
    names.lastIndex = 0;
    for (let found = names.exec(text); found; found = names.exec(text)) {
      const label = higher(labels, highest, byLength[found.indexOf(found[0], 1) - 1] as string);
      if (label !== highest && isBanner(text, found.index, found[0])) highest = label;
    }
    let lines: string[] | undefined;
    for (const { label, expression } of patterns) {
      if (higher(labels, highest, label) === highest) continue;
      lines ??= text.split(/[\n\r\u2028\u2029]|\\[nr]|":\s?"|"\s*[,}]/).map((line) => line.trim());
      if (lines.some((line) => line !== "" && expression.test(line))) highest = label;
    }
    return highest;
  };
}

/** What a reader sees: no zero-width characters, and one form of each letter and space. */
function visible(text: string): string {
  return /[^\t-~]/.test(text) ? text.normalize("NFKC").replace(/\p{Cf}/gu, "") : text;
}

/**
 * A banner is a line that holds a label's name and no prose. Capitals may have company, as in `STRICTLY CONFIDENTIAL`
 * or `SECRET//NOFORN`. Lines inside a JSON string count, since tool results and arguments are often JSON.
 */
function isBanner(text: string, start: number, name: string): boolean {
  const end = start + name.length;
  const before = text
    .slice(Math.max(0, start - reach), start)
    .split(lineBreak)
    .pop() as string;
  const after = text.slice(end, end + reach).split(lineBreak, 1)[0] as string;
  if (field.test(before)) return !/^[\p{L}\p{N}]/u.test(after);
  if (name === name.toUpperCase()) return qualifiers.test(before) && (closesLine.test(after) || caveat.test(after));
  // Source code is full of `secret` and `internal`, indented or as a JSON value.
  if (name === name.toLowerCase() && (/^\s/.test(before) || text[start - 1] === '"')) return false;
  return decorationOnly.test(before) && closesLine.test(after);
}
