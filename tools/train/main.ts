// Trains assets/names.bin. docs/name-model.md says what the folder of sources holds.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { hashWord } from "../../cells/guard/names/characters.ts";
import { addWord, LEXICON_SLOTS, packTraits } from "../../cells/guard/names/lexicon.ts";
import { encodeModel } from "../../cells/guard/names/model.ts";
import { readAnnotated, readFilings, readTagged, readTechnical } from "./corpora.ts";
import { type Example, person, plain } from "./example.ts";
import { Generator } from "./generator.ts";
import { type NameLists, readNameLists } from "./name-lists.ts";
import { Random } from "./random.ts";
import { productWords, roleWords } from "./roles.ts";
import { TaggerTrainer } from "./tagger-trainer.ts";
import { buildVocabulary, type Vocabulary } from "./vocabulary.ts";

const EPOCHS = 10;
/** Fresh examples from each file of templates, every epoch. */
const generated = {
  en: 9000,
  chat: 4000,
  de: 7000,
  forms: 3500,
  fr: 1500,
  es: 1500,
  pl: 1000,
  it: 500,
  nl: 500,
  pt: 400,
};
const technicalPackages = ["@types/node", "fastify", "undici", "kysely/dist/esm", "pino", "zod/src", "openai/src"];

const inCheckout = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Kept beside the sources, since it takes the longest and seldom changes. */
function loadVocabulary(sources: string, lists: NameLists): Vocabulary {
  const file = join(sources, "vocabulary.json");
  if (!existsSync(file)) writeFileSync(file, JSON.stringify(buildVocabulary(sources, lists)));
  return JSON.parse(readFileSync(file, "utf8"));
}

function buildLexicon({ words }: Vocabulary): Int32Array {
  const lexicon = new Int32Array(LEXICON_SLOTS);
  const roles = new Map(roleWords.map(([word, role]) => [hashWord(word), role << 15]));
  const traitsByHash = new Map(words.map(([word, traits]) => [hashWord(word), traits]));
  const product = { usage: 1, meaning: 1, given: 0, family: 0, lowerCase: 1, frequency: 1, place: 0, role: 0 };
  for (const word of productWords) addWord(lexicon, hashWord(word), packTraits(product));
  for (const [hash, role] of roles) addWord(lexicon, hash, (traitsByHash.get(hash) ?? 0) | role);
  for (const [hash, traits] of traitsByHash) addWord(lexicon, hash, traits);
  return lexicon;
}

function readCorpora(sources: string): [language: string, examples: Example[]][] {
  return [
    ["en", readTagged(join(sources, "wnut17train.conll"), /person$/)],
    ["en", readTagged(join(sources, "btc.train"), /PER$/)],
    ["en", readFilings(join(sources, "FIN5.txt"))],
    ["es", readAnnotated(join(sources, "pii-clinical-es.jsonl"))],
    ["fr", readAnnotated(join(sources, "pii-legal-fr.jsonl"))],
    ["en", technicalPackages.flatMap((name) => readTechnical(inCheckout(`node_modules/${name}`), 250_000))],
  ];
}

function recase(example: Example, random: Random, smallShare: number): Example {
  if (random.chance(smallShare)) return example.map((piece) => ({ ...piece, text: piece.text.toLowerCase() }));
  if (!random.chance(0.02)) return example;
  return example.map((piece) => (piece.isName ? person(piece.text.toUpperCase()) : piece));
}

function examplesOfEpoch(corpora: [string, Example[]][], generator: Generator, random: Random): Example[] {
  const withOtherNames = (example: Example, language: string): Example =>
    example.map((piece) => (piece.isName ? person(generator.name(language, piece.text.includes(" "))) : piece));
  const real = corpora.flatMap(([language, examples]) =>
    examples.map((example) => (random.chance(0.4) ? recase(withOtherNames(example, language), random, 0.3) : example)),
  );
  // Two to a text, so that a name is not always at the start or the end of one.
  const written = Object.entries(generated).flatMap(([file, count]) =>
    Array.from({ length: count / 2 }, () => {
      const between = plain(file === "forms" ? "" : random.pick([" ", " ", "\n"]));
      return recase(
        [...generator.example(file), between, ...generator.example(file)],
        random,
        file === "chat" ? 0.55 : 0.1,
      );
    }),
  );
  return random.shuffled([...real, ...written]);
}

const [sources, output = inCheckout("assets/names.bin")] = process.argv.slice(2);
if (sources === undefined) throw new Error("usage: tsx tools/train/main.ts SOURCES [OUTPUT]");

const random = new Random(2);
const lists = readNameLists(sources);
const vocabulary = loadVocabulary(sources, lists);
const tables = { lexicon: buildLexicon(vocabulary), spelling: Int8Array.from(vocabulary.spelling) };
const corpora = readCorpora(sources);
const generator = new Generator(lists.locales, vocabulary, random);
const trainer = new TaggerTrainer(tables, random);
for (let epoch = 0; epoch < EPOCHS; epoch++) {
  for (const example of examplesOfEpoch(corpora, generator, random)) trainer.learn(example);
}
writeFileSync(output, encodeModel({ ...tables, tagger: trainer.finish() }));
console.log(`Wrote ${output}`);
