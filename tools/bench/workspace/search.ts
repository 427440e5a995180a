import { startLibrary, startStores, type TestLibrary } from "../../../test/support/library.ts";
import { median } from "../measures.ts";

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

async function measureOn(store: string, cell: Record<string, unknown>): Promise<void> {
  const library = await startLibrary({ cell });
  try {
    const startMs = performance.now();
    const questions = await fill(library);
    const passagesPerSecond = Math.round((documents * passagesEach * 1000) / (performance.now() - startMs));
    const times: number[] = [];
    let right = 0;
    for (const { query, text } of questions) {
      const sinceMs = performance.now();
      const [first] = await library.search("ben", query);
      times.push(performance.now() - sinceMs);
      if (first?.text === text) right++;
    }
    const sinceMs = performance.now();
    await library.call("anna", "DELETE", "/v1/documents/d0.txt");
    const rounded = (ms = 0): number => Number(ms.toFixed(1));
    console.log(
      JSON.stringify({
        measure: "search",
        store,
        passages: documents * passagesEach,
        medianMs: rounded(median(times)),
        p95Ms: rounded(times.toSorted((a, b) => a - b)[Math.floor(0.95 * times.length)]),
        rightFirst: `${right}/${questions.length}`,
        passagesPerSecond,
        deleteMs: rounded(performance.now() - sinceMs),
      }),
    );
  } finally {
    await library.close();
  }
}

/** Words follow Zipf's law without its first 30, as they do once stop words are gone. A query is six of one passage's. */
async function fill(library: TestLibrary): Promise<{ query: string; text: string }[]> {
  let seed = 1;
  const random = (): number => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const word = (): string => `w${Math.floor(30 * (vocabulary / 30) ** random()).toString(36)}x`;
  const questions: { query: string; text: string }[] = [];
  for (let at = 0; at < documents; at++) {
    const texts = Array.from({ length: passagesEach }, () => Array.from({ length: wordsEach }, word).join(" "));
    const sharing = sharings[at % sharings.length] as string;
    const { status, error } = await library.put("anna", `d${at}.txt?${sharing}`, texts.join("\n\n"));
    if (status !== 200) throw new Error(error.message);
    for (const text of sharing.includes("secret") ? [] : texts.slice(0, 2)) {
      const words = text.split(" ").filter((_, place) => place % 12 === 0);
      questions.push({ query: words.join(" "), text });
    }
  }
  return questions.slice(0, queries);
}
