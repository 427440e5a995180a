import { stemmer } from "stemmer";

const maxTermLength = 40;

/** English, and the commonest words of its neighbours that are not English words too. */
const stopWords = new Set(
  `a about after all also am an and any are as at be been before being both but by can could did do does doing done each
  for from had has have having he her hers him his how i if in into is it its many me much my no nor not of on or our
  ours s shall she should so some such t than that the their theirs them then there these they this those to too us very
  was we were what when where which while who whom whose why will with would you your yours ll re ve
  der das dem ein eine einen einer und ist sind wie wer wann wo welche von zu im mit fur auf
  le la les un une des du de et est que qui quel quelle dans el los las una es en y del cual como il che di`.split(
    /\s+/,
  ),
);

/** Scripts that are written without spaces, and so are indexed as pairs of characters. */
const unspaced = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}ー";
const runs = new RegExp(`([${unspaced}]+)|(?:(?![${unspaced}])[\\p{L}\\p{N}\\p{M}])+`, "gu");

/** The words of a text as both stores index them: folded, stemmed, in order, and only letters and digits. */
export function termsOf(text: string): string[] {
  const terms: string[] = [];
  for (const [word, run] of folded(text).matchAll(runs)) {
    if (run) for (const pair of pairsOf([...run])) terms.push(pair);
    else if (!stopWords.has(word)) terms.push(stemmer(clipped(word)));
  }
  return terms;
}

function folded(text: string): string {
  if (!/\P{ASCII}/u.test(text)) return text.toLowerCase();
  const bare = text.normalize("NFKD").replace(/[\u0300-\u036f\p{Cf}]/gu, "");
  return bare.normalize("NFC").toLowerCase().replaceAll("ß", "ss").replaceAll("ς", "σ");
}

function pairsOf(characters: string[]): string[] {
  return characters.length === 1 ? characters : characters.slice(1).map((second, at) => characters[at] + second);
}

/** The words of a document's name, without its folders and its extension. */
export function termsOfName(name: string): string[] {
  const stem = name.slice(name.lastIndexOf("/") + 1).replace(/\.[a-z]{2,8}$/i, "");
  const terms = termsOf(stem.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2"));
  // A name such as a.txt has only stop words.
  return [...new Set(terms.length > 0 ? terms : termsOf(`${stem.replace(/[^\p{L}]/gu, "")}0`))];
}

/** No text yields such a term, so it finds documents by their names alone. */
export const asNameTerm = (term: string): string => `§${term}`;

/** Every passage is found by its document's name too, and the first stands for the document. */
export function indexedTerms(text: string, nameTerms: string[], first: boolean): string {
  return [...termsOf(text), ...nameTerms, ...(first ? nameTerms.map(asNameTerm) : [])].join(" ");
}

function clipped(word: string): string {
  return word.length > maxTermLength ? [...word].slice(0, maxTermLength).join("") : word;
}
