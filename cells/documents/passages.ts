export type Piece = { text: string; page?: number | undefined };

const maxLength = 1600;

/** Anything shorter, such as a heading or an item of a list, goes with what follows it. */
const minLength = 150;

/** From best to worst: the end of a sentence, of a line, of a word. */
const breaks = [/[.!?]["'”)\]]*\s(?=[^\p{Ll}])|[。！？]/gu, /\n/g, /\s/g];

/** A terminal's, as in a saved log. */
const colours = /(?!\s)\p{Cc}\[[\d;]{0,20}m/gu;

/** The passages of a text whose paragraphs are parted by blank lines. */
export function passagesOf(text: string): string[] {
  const paragraphs = text
    .replace(/\r\n?|[\v\u0085\u2028]/g, "\n")
    .replace(/[\f\u2029]/g, "\n\n")
    .replace(colours, "")
    .replace(/[^\P{Cc}\n\t]|\p{Surrogate}|\ufeff/gu, "")
    .normalize("NFC")
    .split("\n")
    .map((line) => line.trimEnd())
    .join("\n")
    .split(/\n{2,}/);
  const passages: string[] = [];
  let pending = "";
  for (const paragraph of paragraphs) {
    for (const part of cut(paragraph.trim())) {
      pending = pending ? `${pending}\n\n${part}` : part;
      if (pending.length < minLength) continue;
      passages.push(pending);
      pending = "";
    }
  }
  return pending ? [...passages, pending] : passages;
}

/** Cuts a long paragraph into parts of about equal length. */
function* cut(paragraph: string): Generator<string> {
  let rest = paragraph;
  while (rest.length > maxLength) {
    const at = breakNear(rest.slice(0, maxLength), rest.length / Math.ceil(rest.length / maxLength));
    yield rest.slice(0, at).trimEnd();
    rest = rest.slice(at).trimStart();
  }
  if (rest) yield rest;
}

function breakNear(window: string, ideal: number): number {
  for (const pattern of breaks) {
    const ends = Array.from(window.matchAll(pattern), ({ index, 0: found }) => index + found.length);
    const [best] = ends.filter((end) => end > ideal / 2).sort((a, b) => Math.abs(a - ideal) - Math.abs(b - ideal));
    if (best) return best;
  }
  return /\p{Surrogate}$/u.test(window) ? window.length - 1 : window.length;
}
