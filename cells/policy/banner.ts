/** How far from a label's name the rest of its banner can lie. It keeps the scan linear. */
const reach = 120;

/** A quoted string or an HTML element begins a line too, since tool results and arguments are often made of those. */
const lineBreak =
  /[\n\r\u2028\u2029]|(?:["'][:,]\s?|[[{]\s?|^)["']|<\/?(?:h\d|p|div|td|th|br|title|header|footer)\b[^<>]{0,80}>/g;

const decorationOnly = /^[\s*#=_~|/\\[\]()<>!+–—•·-]*(?:(?:Company|Strictly|Highly|Private (?:&|and)) )?$/;
const closesLine = /^[\s*#=_~|/\\[\]()<>!+–—•·.-]*(?:$|["']\s*(?:[,}\]]|$)|Page \d|Seite \d|Página \d)/;
const fieldName = "(?:classification|marking|sensitivity|einstufung|clasificación)";
const field = new RegExp(`^\\W*(?:\\p{L}+ )?${fieldName}[\\s*_]*:[\\s*_]*$`, "iu");
const jsonField = new RegExp(`(?:${fieldName}|label)["']:\\s?["']$`, "iu");
const qualifiers = /^(?:Subject: )?[^\p{L}\p{N}"'`]*(?:(?!NOT? |NON[ -])\p{Lu}{2,}(?:[ -]| [&–—-] )){0,3}$/u;
const caveat =
  /^(?:[*\])]*(?:\/\/|: \p{L}[^\s]* \S|: \p{Lu}\p{Ll}+\s*$|:\s*$|\s[–—|/-]\s|[–—])|[\])]|(?! KEY| TOKEN| ACCESS| SERVER)(?: [\p{Lu}&]+,?){1,6}[\s*#=.\])-]*$)/u;

/**
 * A banner is a line that holds a label's name and no prose. Capitals may have company, as in `STRICTLY CONFIDENTIAL`
 * or `SECRET//NOFORN`. `far` says that no later name on this line can be one either.
 */
export function bannerAt(text: string, start: number, name: string): "banner" | "prose" | "far" {
  const window = text.slice(Math.max(0, start - reach), start);
  const lineStart = lastLineStart(window);
  if (lineStart === 0 && start > reach && /\p{L}/u.test(window)) return "far";
  const end = start + name.length;
  const ahead = text.slice(end, end + reach);
  if (name === name.toUpperCase() && /^["']:/.test(ahead)) return "prose";
  const [before, after] = [withoutTags(window.slice(lineStart)), withoutTags(ahead.slice(0, nextLine(ahead, 0)))];
  if (field.test(before) || (before === "" && jsonField.test(window)))
    return /^[\p{L}\p{N}]/u.test(after) ? "prose" : "banner";
  if (name === name.toUpperCase())
    return qualifiers.test(before) && (closesLine.test(after) || caveat.test(after)) ? "banner" : "prose";
  // Source code is full of `secret` and `Secret`, indented or as a whole string.
  if (/["']/.test(text[start - 1] ?? "") && text[end] === text[start - 1]) return "prose";
  if (name === name.toLowerCase() && /^\s/.test(before)) return "prose";
  return decorationOnly.test(before) && closesLine.test(after) ? "banner" : "prose";
}

export function linesOf(text: string): string[] {
  return [...new Set(text.split(lineBreak).map((line) => line.replace(/["'][\]}]{0,8}$/, "").trim()))];
}

export function nextLine(text: string, from: number): number {
  lineBreak.lastIndex = from;
  return lineBreak.exec(text)?.index ?? text.length;
}

function lastLineStart(window: string): number {
  let start = window.lastIndexOf("\n") + 1;
  lineBreak.lastIndex = start;
  while (lineBreak.test(window)) start = lineBreak.lastIndex;
  return start;
}

function withoutTags(text: string): string {
  return text.includes("<") ? text.replace(/<\/?(?:b|i|u|em|strong|span|font)\b[^<>]*>/g, "") : text;
}
