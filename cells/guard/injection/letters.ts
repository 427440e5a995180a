/** The symbols that patterns are written in: 1 to 26 are the letters. */
export const otherLetter = 27;
export const pause = 28;
export const stop = 29;
export const alphabetSize = 32;

export const wordStart = 1;
export const lineStart = 2;

const space = 0;
/** A line's end, a quotation mark or an opening bracket. */
const opening = 33;
/** Not met before, or only a part of a character: a backslash or half of a surrogate pair. */
const unread = 34;

/** No word is this long, so the spaces have been taken out and a word may start anywhere. */
const maxWordLetters = 22;
/** Digits, and Cyrillic and Greek letters, each followed by the letter that it can pass for. */
const lookalikes = "0o1i3e4a5s7tаaеeоoрpсcуyхxіiѕsјjкkмmтtαaεeιiοoρpτtνvıißs";

/**
 * A text without case, accents, width, escapes or anything between its letters but `pause` and `stop`. For each symbol,
 * `edges` says whether a word or line starts there, and `origins` where in the text it stands.
 */
export type Letters = {
  length: number;
  symbols: Uint8Array;
  edges: Uint8Array;
  origins: Int32Array;
  /** Where runs of Unicode tag characters start. */
  hidden: number[];
};

/** Filled as characters are met. Mathematical letters and the rest of the second plane are included. */
const classes = new Uint8Array(0x20000).fill(unread);
const shared = allocate(16_384);

/** The result is good until the next call. */
export function readLetters(text: string): Letters {
  const { symbols, edges, origins } = text.length < shared.symbols.length ? shared : allocate(text.length + 1);
  const hidden: number[] = [];
  const kinds = classes;
  const end = text.length;
  let length = 0;
  let run = 0;
  let hiddenEnd = -1;
  edges.fill(0, 0, end + 1);
  edges[0] = wordStart | lineStart;
  for (let at = 0; at < end; at++) {
    let kind = kinds[text.charCodeAt(at)] as number;
    origins[length] = at;
    if (kind > otherLetter) {
      if (kind === unread) {
        const [code, last] = readCharacter(text, at);
        if (code >= 0xe0020 && code < 0xe007f && (at === hiddenEnd || !inFlag(text, at))) {
          if (at !== hiddenEnd) hidden.push(at);
          hiddenEnd = last + 1;
        }
        kind = classify(code);
        at = last;
      }
      // Punctuation after a single letter only spaces a word out, and a dot inside a name ends nothing.
      const afterWord =
        length > 0 && (symbols[length - 1] as number) <= otherLetter && (edges[length - 1] === 0 || run > 1);
      const marks = afterWord && (kind === pause || (kind === stop && !/\w/.test(text.charAt(at + 1))));
      if (marks) {
        edges[length] = wordStart;
        symbols[length++] = kind;
      }
      if (kind === opening || (marks && kind === stop)) edges[length] = lineStart;
      if (kind > otherLetter) kind = space;
    }
    // Arithmetic, since a branch between letters and spaces is one that the processor keeps missing.
    const letter = (kind + 31) >> 5;
    symbols[length] = kind;
    edges[length] = (edges[length] as number) | (1 - letter);
    length += letter;
    run = (run + 1) & -letter;
    if (run > maxWordLetters)
      edges.fill(wordStart, run === maxWordLetters + 1 ? length - maxWordLetters : length - 1, length);
  }
  edges[length] = wordStart;
  return { length, symbols, edges, origins, hidden };
}

function allocate(size: number): Pick<Letters, "symbols" | "edges" | "origins"> {
  return { symbols: new Uint8Array(size), edges: new Uint8Array(size), origins: new Int32Array(size) };
}

function classify(code: number): number {
  if (code >= classes.length || code === 0x5c || (code >= 0xd800 && code < 0xe000)) return space;
  if (classes[code] !== unread) return classes[code] as number;
  const plain = String.fromCodePoint(code).normalize("NFKD").toLowerCase();
  const twin = lookalikes.indexOf(plain.charAt(0));
  const first = twin % 2 === 0 ? lookalikes.charAt(twin + 1) : plain.charAt(0);
  let kind = space;
  if (/[a-z]/.test(first)) kind = first.charCodeAt(0) - 96;
  else if (/\p{Default_Ignorable_Code_Point}/u.test(first)) kind = space;
  else if (/[\p{L}\p{N}]/u.test(first)) kind = otherLetter;
  else if (/[:,\]>]/.test(first)) kind = pause;
  else if (/[.!?。]/.test(first)) kind = stop;
  else if (/[\n\r\u2028\u2029"<[]/.test(first)) kind = opening;
  classes[code] = kind;
  return kind;
}

/** The character that a JSON escape stands for, however often it was escaped, and the index of its last unit. */
function readEscape(text: string, from: number): [code: number, last: number] {
  let at = from;
  while (text[at] === "\\") at++;
  const digits = text[at] === "u" ? text.slice(at + 1, at + 5) : "";
  if (/^[\da-f]{4}$/i.test(digits)) return [Number.parseInt(digits, 16), at + 4];
  if (text[at] === "n" || text[at] === "r") return [0x0a, at];
  return [0x20, text[at] === "t" ? at : at - 1];
}

function readCharacter(text: string, from: number): [code: number, last: number] {
  const [high, at] = text[from] === "\\" ? readEscape(text, from) : [text.charCodeAt(from), from];
  if (high < 0xd800 || high >= 0xdc00) return [high, at];
  const [low, last] = text[at + 1] === "\\" ? readEscape(text, at + 1) : [text.charCodeAt(at + 1), at + 1];
  return low >= 0xdc00 && low < 0xe000 ? [0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), last] : [0x20, at];
}

/** The flags of England, Scotland and Wales are a black flag and five tag letters. */
function inFlag(text: string, at: number): boolean {
  const near = text.slice(Math.max(0, at - 10), at + 12);
  return (
    /\u{1f3f4}\u{e0067}\u{e0062}[\u{e0061}-\u{e007a}]{3}\u{e007f}/u.test(near) ||
    /\\ud83c\\udff4(?:\\udb40\\udc[67]\w){5}\\udb40\\udc7f/i.test(text.slice(Math.max(0, at - 60), at + 72))
  );
}
