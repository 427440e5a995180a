import { Person, people } from "../../../test/support/assistant.ts";
import type { TestCell } from "../../../test/support/cell.ts";
import { startStores } from "../../../test/support/library.ts";
import { type Defer, withCleanup } from "../cleanup.ts";
import { median, percentile, timeOf } from "../measures.ts";
import { serveCell } from "../relay/governed.ts";

const documents = 200;
const passagesEach = 500;
const wordsEach = 70;
const vocabulary = 50_000;
const queries = 300;

/** Ben may read three of these four, and so 75,000 of the 100,000 passages. */
const sharings = ["label=internal", "label=internal&readers=ben", "label=internal&readers=anna,ben", "label=secret"];

/** Search over HTTP among 100,000 passages, on each store. */
export async function measureSearch(): Promise<void> {
  await measureOn("sqlite", {});
  const servers = await startStores();
  await measureOn("postgres", { store: servers.store }).finally(servers.stop);
}

type Question = { query: string; text: string };

type Filled = {
  cell: TestCell;
  fillMs: number;
  /** Asks one of the questions as Ben, and says whether its passage came first. */
  finds(at: number): Promise<boolean>;
};

export async function startFilledCell(defer: Defer, settings: object, core?: number): Promise<Filled> {
  const cell = await serveCell(defer, { cell: { logLevel: "error", ...settings } }, core);
  const { ben } = await people(cell, "ben");
  const startMs = performance.now();
  const questions = await fill(new Person(cell, cell.key));
  const finds = async (at: number): Promise<boolean> => {
    const { query, text } = questions[at % questions.length] as Question;
    return (await ben.call("GET", `/v1/search?q=${encodeURIComponent(query)}`)).results[0]?.text === text;
  };
  return { cell, fillMs: performance.now() - startMs, finds };
}

function measureOn(store: string, settings: object): Promise<void> {
  return withCleanup(async (defer) => {
    const { cell, fillMs, finds } = await startFilledCell(defer, settings);
    const times: number[] = [];
    let right = 0;
    while (times.length < queries) times.push(await timeOf(async () => (await finds(times.length)) && right++));
    const deleteMs = await timeOf(() => new Person(cell, cell.key).call("DELETE", "/v1/documents/d0.txt"));
    const rounded = (ms: number): number => Number(ms.toFixed(1));
    console.log(
      JSON.stringify({
        measure: "search",
        store,
        passages: documents * passagesEach,
        medianMs: rounded(median(times)),
        p95Ms: rounded(percentile(times, 0.95)),
        rightFirst: `${right}/${queries}`,
        passagesPerSecond: Math.round((documents * passagesEach * 1000) / fillMs),
        deleteMs: rounded(deleteMs),
      }),
    );
  });
}

/** Words follow Zipf's law without its first 30, as they do once stop words are gone. A query is six of one passage's. */
async function fill(anna: Person): Promise<Question[]> {
  let seed = 1;
  const random = (): number => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const word = (): string => `w${Math.floor(30 * (vocabulary / 30) ** random()).toString(36)}x`;
  const questions: Question[] = [];
  for (let at = 0; at < documents; at++) {
    const texts = Array.from({ length: passagesEach }, () => Array.from({ length: wordsEach }, word).join(" "));
    const sharing = sharings[at % sharings.length] as string;
    await anna.upload(`d${at}.txt`, texts.join("\n\n"), sharing);
    for (const text of sharing.includes("secret") ? [] : texts.slice(0, 2)) {
      const words = text.split(" ").filter((_, place) => place % 12 === 0);
      questions.push({ query: words.join(" "), text });
    }
  }
  return questions.slice(0, queries);
}
