const letterOrDigit = /[\p{L}\p{M}\p{N}]/u;

/** 0: not asked yet; 1: part of a word; 2: not. */
const wordUnits = new Uint8Array(0x10000);

export function isDigit(code: number): boolean {
  return code >= 48 && code <= 57;
}

export function isAsciiLetterOrDigit(code: number): boolean {
  return isDigit(code) || ((code | 32) >= 97 && (code | 32) <= 122);
}

/** Scripts that are written without spaces are left out, so that each of their characters stands as a word. */
export function isWordUnit(code: number): boolean {
  if (!(code >= 128)) return isAsciiLetterOrDigit(code);
  if (wordUnits[code] === 0) {
    const spaced = code < 0x2e80 && !(code >= 0xe00 && code < 0xf00);
    wordUnits[code] = spaced && letterOrDigit.test(String.fromCharCode(code)) ? 1 : 2;
  }
  return wordUnits[code] === 1;
}

export function isWordEdge(text: string, at: number): boolean {
  return at <= 0 || at >= text.length || !isWordUnit(text.charCodeAt(at - 1)) || !isWordUnit(text.charCodeAt(at));
}

/** Where a sticky pattern ends if it matches at `at` (a global one: from `at` on), or else -1. */
export function endOfMatch(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

export function matchesAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

export function groupsAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

export function countDigits(text: string, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) if (isDigit(text.charCodeAt(at))) count++;
  return count;
}
