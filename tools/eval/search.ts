import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Command } from "commander";
import type { Passage } from "../../cells/workspace/library.ts";
import { startLibrary, startStores, type TestLibrary } from "../../test/support/library.ts";

type Paragraph = { id: string; title: string; text: string };

type Question = { question: string; doc: string; answers: { text: string }[] };

type Data = { paragraphs: Paragraph[]; questions: Question[]; unrelated: string[] };

type Options = { postgres?: true; embeddings: boolean };

export function searchEvaluation(): Command {
  return new Command("search")
    .description("How often the right passage comes first, and what a session turn would bind")
    .argument("<dir>", "the folder of search-documents.jsonl, search-questions.jsonl and tools-*.jsonl")
    .option("--postgres", "on PostgreSQL, not SQLite")
    .option("--no-embeddings", "leave out the run with the tests' embedding model")
    .action(evaluateSearch);
}

export async function evaluateSearch(dir: string, options: Options = { embeddings: true }): Promise<void> {
  const data = await dataIn(dir);
  for (const embeddings of options.embeddings ? [false, true] : [false]) {
    const servers = options.postgres && (await startStores());
    const models = embeddings ? { embedder: "embedder" as const } : {};
    const library = await startLibrary({ models, cell: servers ? { store: servers.store } : {} });
    try {
      const titles = [...new Set(data.paragraphs.map(({ title }) => title))];
      if (!embeddings) console.log(JSON.stringify(await amongFew(library, data, titles)));
      for (const title of titles) await add(library, data, title);
      await library.documents.embedded();
      console.log(JSON.stringify({ embeddings, ...(await amongAll(library, data, !embeddings)) }));
    } finally {
      await library.close();
      await servers?.stop();
    }
  }
}

/** One document for each article, under a name that says nothing. */
async function add(library: TestLibrary, { paragraphs }: Data, title: string): Promise<string> {
  const own = paragraphs.filter((paragraph) => paragraph.title === title);
  const name = `d${paragraphs.indexOf(own[0] as Paragraph)}.txt`;
  const { status, error } = await library.put("anna", name, own.map(({ text }) => text).join("\n\n"));
  if (status !== 200) throw new Error(error.message);
  return name;
}

/** The questions at even places were used to choose the weights, and those at odd places were not. */
async function amongAll(library: TestLibrary, data: Data, withUnrelated: boolean): Promise<object> {
  const reader = await library.reader("anna");
  const [first, bound, sizes]: [boolean[], boolean[], number[]] = [[], [], []];
  for (const question of data.questions) {
    first.push((await library.documents.search(reader, question.question, 1)).some(isRight(data, question)));
    const passages = await library.documents.relevant(reader, question.question, 4);
    bound.push(passages.some(isRight(data, question)));
    sizes.push(passages.length);
  }
  const halves = (all: boolean[]): object => ({
    all: percent(all),
    tuned: percent(all.filter((_, at) => at % 2 === 0)),
    heldOut: percent(all.filter((_, at) => at % 2 === 1)),
  });
  return {
    questions: first.length,
    rightFirst: halves(first),
    rightBound: halves(bound),
    meanBound: Number((sizes.reduce((sum, size) => sum + size, 0) / sizes.length).toFixed(2)),
    unrelatedBound: withUnrelated ? halves(await bindings(library, data.unrelated)) : undefined,
  };
}

/** Each article alone in the workspace, where a word's rarity says little. */
async function amongFew(library: TestLibrary, data: Data, titles: string[]): Promise<object> {
  const reader = await library.reader("anna");
  const [right, unrelated]: [boolean[], boolean[]] = [[], []];
  for (const [at, title] of titles.entries()) {
    const name = await add(library, data, title);
    for (const question of data.questions.filter(({ doc }) => doc.startsWith(`${title}#`)))
      right.push((await library.documents.relevant(reader, question.question, 4)).some(isRight(data, question)));
    const some = data.unrelated.filter((_, index) => index % 12 === at % 12);
    unrelated.push(...(await bindings(library, some)));
    await library.documents.remove(reader, name);
  }
  return { documents: 1, rightBound: percent(right), unrelatedBound: percent(unrelated) };
}

async function bindings(library: TestLibrary, messages: string[]): Promise<boolean[]> {
  const reader = await library.reader("anna");
  const bound: boolean[] = [];
  for (const message of messages) bound.push((await library.documents.relevant(reader, message, 4)).length > 0);
  return bound;
}

/** Of a paragraph that was cut, only a part that holds the answer counts. */
function isRight({ paragraphs }: Data, { doc, answers }: Question): (passage: Passage) => boolean {
  const plain = (text: string): string => text.normalize("NFC").replace(/\s+/g, "");
  const paragraph = plain(paragraphs.find(({ id }) => id === doc)?.text ?? "");
  return ({ text }) =>
    plain(text).includes(paragraph) ||
    (paragraph.includes(plain(text)) && answers.some((answer) => plain(text).includes(plain(answer.text))));
}

function percent(all: boolean[]): number {
  return Number(((100 * all.filter(Boolean).length) / all.length).toFixed(1));
}

async function dataIn(dir: string): Promise<Data> {
  const rows = async <Row>(name: string): Promise<Row[]> =>
    (await readFile(join(dir, `${name}.jsonl`), "utf8"))
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const sets = ["simple", "multiple", "irrelevance"].map((set) =>
    rows<{ question: { content: string }[][] }>(`tools-${set}`),
  );
  return {
    paragraphs: await rows("search-documents"),
    questions: await rows("search-questions"),
    unrelated: (await Promise.all(sets)).flat().map(({ question }) => question.flat().at(-1)?.content ?? ""),
  };
}
