import { expect, it } from "vitest";
import { Lookup } from "./lookup.ts";

const run = (from: number, length: number) => Array.from({ length }, (_, index) => from + index);

function draftAfter(written: number[], maxTokens = 100) {
  const lookup = new Lookup();
  for (const token of [...run(100, 60), 7, ...written]) lookup.add(token);
  return lookup.draft(maxTokens);
}

it("drafts only once a guess has proved right, and further as the copying goes on", () => {
  expect(draftAfter(run(110, 3))).toEqual([]);
  expect(draftAfter(run(110, 4))).toEqual(run(114, 3));
  expect(draftAfter(run(110, 12))).toEqual(run(122, 15));
  expect(draftAfter(run(110, 12), 2)).toEqual(run(122, 2));
});

it("stops drafting when the text leaves its source", () => {
  expect(draftAfter([...run(110, 12), 8])).toEqual([]);
});
