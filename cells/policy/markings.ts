import { bannerAt, linesOf, nextLine } from "./banner.ts";
import { higher } from "./labels.ts";
import { compilePattern } from "./pattern.ts";

/** The highest label that a marking in `text` gives, or `atLeast`. */
export type MarkingFinder = (text: string, atLeast: string) => string;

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
      const place = label === highest ? "prose" : bannerAt(text, found.index, found[0]);
      if (place === "banner") highest = label;
      else if (place === "far") names.lastIndex = nextLine(text, found.index);
    }
    let lines: string[] | undefined;
    for (const { label, expression } of patterns) {
      if (higher(labels, highest, label) === highest) continue;
      lines ??= linesOf(text);
      if (lines.some((line) => line !== "" && expression.test(line))) highest = label;
    }
    return highest;
  };
}

const escapes: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

/** What a reader sees: no escapes, colours or zero-width characters, and one form of each letter and space. */
function visible(written: string): string {
  let text = written;
  if (text.includes("\\")) {
    text = text.replace(/\\{1,4}(?:u([0-9a-fA-F]{4})|([nrt"]))/g, (_, code?: string, letter = "") =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (escapes[letter] ?? letter),
    );
  }
  if (text.includes("\u001b")) text = text.replace(/\p{Cc}\[[\d;]{0,20}m/gu, "");
  if (!/[^\t-~]/.test(text)) return text;
  // NFKC over the whole text could make it eighteen times as long.
  const wide = /[\u00a0\u2000-\u200a\u202f\u3000\uff01-\uff5e]+/g;
  return text.replace(/\p{Cf}+/gu, "").replace(wide, (run) => run.normalize("NFKC"));
}
