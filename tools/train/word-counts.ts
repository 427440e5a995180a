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
