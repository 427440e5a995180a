import type { Passage } from "../workspace/library.ts";
import type { PartOf } from "./parts.ts";

type Citation = PartOf<"citation">;

/** A passage counts as used once so many of the answer's words are in it and in none that is cited already. */
const tellingWords = 3;

const wordsOf = (text: string): Set<string> =>
  new Set(text.toLowerCase().match(/\p{N}[\p{N}.,]*\p{N}|\p{N}|\p{L}{4,}/gu));

/** Small models seldom cite, so the cell says which passages an answer rests on, and how it knows. */
export function citationsFor(answer: string, question: string, passages: Passage[]): Citation[] {
  const cite = (at: number, basis: Citation["basis"]): Citation => {
    const { document, number: passage, page, text } = passages[at] as Passage;
    return { type: "citation", document, passage, page, marker: at + 1, basis, text };
  };
  if (passages.length === 0 || answer.trim() === "") return [];
  const asked = wordsOf(question);
  const unexplained = new Set([...wordsOf(answer)].filter((word) => !asked.has(word)));
  const words = passages.map(({ text }) => wordsOf(text));
  const markers = Array.from(answer.matchAll(/\[(\d{1,2}(?:, ?\d{1,2})*)\]/g), ([, list = ""]) =>
    list.split(",").map((each) => Number(each) - 1),
  );
  const marked = [...new Set(markers.flat())].filter((at) => passages[at]);
  const citations = marked.map((at) => cite(at, "marker"));
  for (const at of marked) for (const word of words[at] ?? []) unexplained.delete(word);
  for (;;) {
    const shared = words.map((own) => [...unexplained].filter((word) => own.has(word)));
    const most = Math.max(...shared.map(({ length }) => length));
    // The best match needs less to go on, since a short answer has few words.
    const at =
      citations.length === 0 && 2 * (shared[0]?.length ?? 0) >= most && most > 0
        ? 0
        : shared.findIndex(({ length }) => length === most);
    if (most < (citations.length === 0 && at === 0 ? 1 : tellingWords)) break;
    citations.push(cite(at, "wording"));
    for (const word of shared[at] ?? []) unexplained.delete(word);
  }
  return citations.length > 0 ? citations : [cite(0, "rank")];
}
