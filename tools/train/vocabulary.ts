import { join } from "node:path";
import { hashWord } from "../../cells/guard/names/characters.ts";
import { packTraits } from "../../cells/guard/names/lexicon.ts";
import { gradeOf, gradeSpelling } from "../../cells/guard/names/spelling.ts";
import { capitalise, type Locale, type NameLists } from "./name-lists.ts";
import { Random } from "./random.ts";
import { trainSpelling } from "./spelling-trainer.ts";
import { type Counted, readCounts, readPieces, readPolishNouns } from "./word-counts.ts";
import { probe, readVectors } from "./word-vectors.ts";

/** Words, the most useful first, with their packed traits and the language that uses them most. */
export type Vocabulary = { words: [word: string, traits: number, language: string][]; spelling: number[] };

const MAX_WORDS = 425_000;

/** Everything known about the spellings that share a hash. Probabilities are summed over the languages. */
class Evidence {
  small = 0;
  capitalised = 0;
  peak = 0;
  language = "";
  clustered = 0;
  nameShare = 0;
  given = 0;
  family = 0;
  place = 0;
  isRareSurname = false;
  isKnownSmall = false;
  meaning: number | undefined;
  word: string;

  constructor(word: string) {
    this.word = word;
  }

  get isListed(): boolean {
    return this.given + this.family > 0;
  }

  get lowerCase(): number {
    const share = this.small / (this.small + this.capitalised || 1);
    const grade = share > 0.75 ? 3 : share > 0.4 ? 2 : share > 0.03 ? 1 : 0;
    return this.isKnownSmall && this.peak < 2e-6 ? Math.max(grade, 2) : grade;
  }

  get usage(): number | undefined {
    if (this.clustered === 0) return undefined;
    const share = this.nameShare / this.clustered;
    return Math.log(share / (1 - share)) + 0.5;
  }
}

type Ledger = (word: string) => Evidence;

function countLists(of: Ledger, locales: Locale[], list: "given" | "family" | "places"): void {
  const seen = new Set<string>();
  for (const locale of locales) {
    for (const word of locale[list].flatMap((name) => name.split(/[ '-]/))) {
      if (!/^\p{Lu}./u.test(word) || seen.has(locale.language + word)) continue;
      seen.add(locale.language + word);
      if (list !== "places") of(word)[list]++;
      else if (locale.places.includes(word)) of(word).place++;
    }
  }
}

/** A word inherits the share of listed names among the capitalised words of its cluster. */
function countUsage(of: Ledger, counted: Counted[], language: string): void {
  const clusters = new Map<number, { names: number; all: number }>();
  for (const { word, probability, cluster, isCapitalised } of counted) {
    const evidence = of(word);
    evidence[isCapitalised ? "capitalised" : "small"] += probability;
    if (probability > evidence.peak) Object.assign(evidence, { peak: probability, language, word });
    if (cluster === 0) continue;
    const tally = clusters.get(cluster) ?? { names: 0.05, all: 3 };
    const weight = probability > 1e-7 ? 1 : 0.2;
    tally.all += weight;
    if (isCapitalised) tally.names += weight * (evidence.isListed ? 1 : evidence.isRareSurname ? 0.7 : 0);
    clusters.set(cluster, tally);
  }
  for (const { word, probability, cluster, isCapitalised } of counted) {
    const tally = clusters.get(cluster);
    if (tally === undefined || !isCapitalised) continue;
    of(word).clustered += probability;
    of(word).nameShare += (probability * tally.names) / tally.all;
  }
}

function addMeanings(of: Ledger, folder: string, random: Random): void {
  const vectors = readVectors(folder);
  for (const word of vectors.vocabulary) if (/^\p{Ll}{3,}$/u.test(word)) of(word).isKnownSmall = true;
  const isName = (word: string): boolean | undefined => {
    const { isListed, isRareSurname, lowerCase, place, usage = 0 } = of(word);
    if (isListed && lowerCase < 2 && place === 0 && usage > -0.5) return true;
    return usage < -1.5 || (!isListed && !isRareSurname && usage <= 0) ? false : undefined;
  };
  const isPlace = (word: string): boolean => of(word).place > 0 && of(word).lowerCase < 2;
  for (const [word, logOdds] of probe(vectors, isName, random)) {
    if (of(word).meaning === undefined) of(word).meaning = logOdds;
  }
  for (const [word, logOdds] of probe(vectors, isPlace, random)) if (logOdds > -1.2) of(word).place++;
}

function traitsOf(evidence: Evidence, spelling: Int8Array): number {
  const { word, usage, meaning, given, family, peak } = evidence;
  const fallback =
    evidence.lowerCase === 3 || (evidence.isKnownSmall && !evidence.isListed)
      ? 1
      : gradeSpelling(spelling, word, 0, word.length);
  return packTraits({
    usage: usage === undefined ? fallback : gradeOf(usage * 1.8 + 0.4),
    meaning: meaning === undefined ? 0 : gradeOf(meaning),
    given: given > 3 ? 3 : Math.min(given, 2),
    family: family > 1 ? 3 : family > 0 ? 2 : Number(evidence.isRareSurname),
    lowerCase: evidence.lowerCase,
    frequency: peak > 2e-4 ? 3 : peak > 6e-6 ? 2 : evidence.clustered > 0 || peak > 2e-7 ? 1 : 0,
    place: Math.min(evidence.place, 1),
    role: 0,
  });
}

export function buildVocabulary(sources: string, { locales, censusFamily, commonWords }: NameLists): Vocabulary {
  const random = new Random(1);
  const ledger = new Map<number, Evidence>();
  const of: Ledger = (word) => {
    const hash = hashWord(word);
    const evidence = ledger.get(hash) ?? new Evidence(word);
    ledger.set(hash, evidence);
    return evidence;
  };
  for (const list of ["given", "family", "places"] as const) countLists(of, locales, list);
  for (const word of censusFamily) of(word).isRareSurname = true;
  for (const language of ["en", "de", "es"]) countUsage(of, readCounts(join(sources, "spacy"), language), language);
  // These languages have no counts, so a word on their short lists is given a plausible one.
  for (const [language, word] of commonWords) {
    const evidence = of(word);
    if (evidence.peak > 1e-6 || evidence.given > 1) continue;
    Object.assign(evidence, { small: 1e-5, peak: 1e-5, language, word });
  }
  const polish = readPolishNouns(join(sources, "spacy"));
  const shortNouns = polish.filter((word) => word.length >= 5 && word.length <= 9 && !/(ni|ci)e$|ość$/.test(word));
  for (const word of [...readPieces(join(sources, "xlmr", "tokenizer.json")), ...shortNouns]) {
    if (!of(word).isListed && !of(word).isRareSurname && of(word).clustered === 0) of(word).isKnownSmall = true;
  }
  addMeanings(of, join(sources, "mbert"), random);

  const all = [...ledger.values()];
  const isName = (e: Evidence): boolean => e.lowerCase < 2 && (e.isListed || e.isRareSurname);
  const isOther = (e: Evidence): boolean =>
    !e.isListed &&
    !e.isRareSurname &&
    (e.isKnownSmall || (e.peak > 3e-8 && (e.lowerCase === 3 || (e.usage ?? 0) < -2)));
  const spellings = (test: (e: Evidence) => boolean): string[] => all.filter(test).map(({ word }) => word);
  const names = [...spellings(isName), ...spellings((e) => isName(e) && e.isListed)];
  const spelling = trainSpelling(names, [...spellings(isOther), ...polish], random);

  const worth = (e: Evidence): number =>
    e.peak * (e.clustered > 0 ? 3 : 1) +
    (e.isListed || e.place || e.isKnownSmall || e.meaning !== undefined ? 1e-6 : e.isRareSurname ? 2e-7 : 0);
  const kept = all.sort((a, b) => worth(b) - worth(a)).slice(0, MAX_WORDS);
  return { words: kept.map((e) => [capitalise(e.word), traitsOf(e, spelling), e.language]), spelling: [...spelling] };
}
