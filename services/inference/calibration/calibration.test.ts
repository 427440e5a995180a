import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { cellSchema } from "../../config/cell-schema.ts";
import { isRight, readExamples } from "./examples.ts";
import { fitThreshold } from "./fit.ts";

async function read(text: string) {
  const folder = await mkdtemp(join(tmpdir(), "cloister-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "examples.jsonl"), text);
  return readExamples(join(folder, "examples.jsonl"));
}

/** From the most confident down, by twentieths. */
const ranked = (marks: string) => [...marks].map((mark, at) => ({ confidence: (19 - at) / 20, right: mark === "+" }));

it("fits the lowest threshold that has the precision", () => {
  expect(fitThreshold(ranked("++-+++--"), 0.8)).toMatchObject({
    threshold: 0.7,
    stand: 6,
    standRight: 5,
    separation: 0.8,
  });
  expect(fitThreshold(ranked("++----+-"), 0.8)).toMatchObject({ threshold: 1, stand: 0 });
  expect(fitThreshold(ranked("+++++"), 1)).toMatchObject({ threshold: 0.75, separation: null });
  const tied = ranked("+++++---").map(({ right }) => ({ right, confidence: 0.5 }));
  expect(fitThreshold(tied, 0.8)).toMatchObject({ threshold: 1, separation: 0.5 });
});

it("accepts whole words, in any case", () => {
  const example = { prompt: "?", answers: ["Saxon Garden", "3"] };
  const said = ["In the saxon garden.", "3!", "30", "3.5", "Saxon"];
  expect(said.map((each) => isRight(each, example))).toEqual([true, true, false, false, false]);
});

it("reads examples with a byte order mark, CRLF and blank lines", async () => {
  expect(await read('\uFEFF{"prompt":"a","answers":["b"]}\r\n \r\n{"prompt":"c","answers":[4]}\r\n')).toEqual([
    { prompt: "a", answers: ["b"] },
    { prompt: "c", answers: ["4"] },
  ]);
});

it.each([
  ["\n", "has 0 examples"],
  ["\n{", "line 2: this is not JSON"],
  ['{"prompt":"a"}', "line 1: answers must be a list"],
  ['{"prompt":"a","answers":["?"]}', "answers.0 has no letter or digit"],
])("names what is wrong with %j", (text, message) => expect(read(text)).rejects.toThrow(message));

it.each([
  [["own"], true],
  [["hosted"], false],
  [["missing"], false],
  [["own", "own"], false],
])("takes a cascade of %j: %s", (names, valid) => {
  const { success } = cellSchema.safeParse({
    cell: { id: "eu-1" },
    providers: [{ name: "lab", kind: "openai", url: "http://127.0.0.1:1/v1", selfHosted: true }],
    models: [
      { name: "own", bundle: "own" },
      { name: "hosted", provider: "lab" },
    ],
    cascade: names.map((model) => ({ model, threshold: 0.5 })),
  });
  expect(success).toBe(valid);
});
