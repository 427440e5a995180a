import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

/** `cluster` groups words that stand in like contexts (Brown clustering); 0 is none. */
export type Counted = { word: string; probability: number; cluster: number; isCapitalised: boolean };

/** The words of one language's table in spaCy's look-up data that are in lower case or capitalised. */
export function readCounts(folder: string, language: string): Counted[] {
  const table = (kind: string): string =>
    gunzipSync(readFileSync(join(folder, `${language}_lexeme_${kind}.json.gz`))).toString("utf8");
  // A million keys are quicker to scan than to parse.
  const entries = function* (kind: string): Generator<[string, number]> {
    for (const [, key = "", value] of table(kind).matchAll(/"((?:[A-Za-z]|\\u0[01]\w\w|[À-ž])+)":\s*(-?[\d.]+)/g)) {
      yield [key.includes("\\") ? JSON.parse(`"${key}"`) : key, Number(value)];
    }
  };
  const clusters = new Map<string, number>();
  for (const [word, cluster] of entries("cluster")) if (cluster > 0) clusters.set(word, cluster);
  const counted: Counted[] = [];
  for (const [word, logProbability] of entries("prob")) {
    if (!/^\p{L}\p{Ll}*$/u.test(word)) continue;
    const isCapitalised = word !== word.toLowerCase();
    counted.push({ word, probability: Math.exp(logProbability), cluster: clusters.get(word) ?? 0, isCapitalised });
  }
  return counted;
}

/** The whole lower-case words among a SentencePiece tokeniser's pieces: the commonest of a hundred languages. */
export function readPieces(file: string): string[] {
  const pieces: [string, number][] = JSON.parse(readFileSync(file, "utf8")).model.vocab;
  return pieces.filter(([piece]) => /^▁\p{Ll}{5,}$/u.test(piece) && piece < "▁\u0530").map(([piece]) => piece.slice(1));
}

/** Polish nouns that are no names, in their base forms and some others. */
export function readPolishNouns(folder: string): string[] {
  const table = gunzipSync(readFileSync(join(folder, "pl_lemma_lookup_noun.json.gz"))).toString("utf8");
  const nouns = new Set<string>();
  for (const [index, [form, base]] of Object.entries<string>(JSON.parse(table)).entries()) {
    if (base.length <= 11 && /^\p{Ll}+$/u.test(base)) nouns.add(index % 40 === 0 ? form : base);
  }
  return [...nouns];
}
