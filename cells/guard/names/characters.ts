export const LOWER = 1 << 16;
export const UPPER = 1 << 17;
export const DIGIT = 1 << 18;
/** A combining accent continues a word and leaves its hash alone. */
export const ACCENT = 1 << 19;

/** Marks that mean the same to a reader share a number: its place in this list, from 1. */
const marks = [
  ".",
  ",",
  ":",
  "-‐‑",
  "'’`´",
  "/",
  '"“”„«»‘',
  "(",
  ")",
  "_",
  "@",
  "!?",
  ";",
  "#",
  "=",
  "[{",
  "]}",
  "<",
  ">",
  "*",
  "&",
  "|",
  "–—",
  "°ºª",
  "\\$%+^~",
];
const OTHER_MARK = 29;
export const SPACE = 30;
export const NEWLINE = 31;

export function markOf(character: string): number {
  return marks.findIndex((group) => group.includes(character)) + 1;
}

const unaccented: Record<string, string> = { ł: "l", ø: "o", đ: "d", ı: "i" };

function describe(character: string): number {
  if (markOf(character) > 0) return markOf(character);
  if (/[\n\r\u2028\u2029]/.test(character)) return NEWLINE;
  if (/\s/.test(character)) return SPACE;
  if (/\d/.test(character)) return DIGIT | character.charCodeAt(0);
  if (/[\u0300-\u036f]/.test(character)) return ACCENT;
  if (!/[\p{Lu}\p{Ll}]/u.test(character)) return OTHER_MARK;
  const base = character.toLowerCase().normalize("NFD").charAt(0);
  return (/\p{Lu}/u.test(character) ? UPPER : LOWER) | (unaccented[base] ?? base).charCodeAt(0);
}

/**
 * For each UTF-16 unit: the flag of a word character over its lower-case, unaccented form, or the number of a mark.
 * Scripts without capitals count as marks, so names written in them are not found.
 */
export const characters = new Int32Array(0x10000).fill(OTHER_MARK);
for (let code = 0; code < 0x2070; code++) {
  if (code < 0x530 || code >= 0x1e00) characters[code] = describe(String.fromCharCode(code));
}

export const HASH_PRIME = 0x01000193;

/** The hash that the tokeniser gives this word, whatever its case and accents. */
export function hashWord(word: string, start = 0, end = word.length): number {
  let hash = 0;
  for (let at = start; at < end; at++) {
    const character = characters[word.charCodeAt(at)] ?? 0;
    if (character !== ACCENT) hash = Math.imul(hash ^ (character & 0xffff), HASH_PRIME);
  }
  return hash;
}
