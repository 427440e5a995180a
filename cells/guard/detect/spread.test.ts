import { expect, it } from "vitest";
import type { Span, ValueKind } from "../kinds.ts";
import { mergeSpans } from "./merge.ts";
import { spreadValues } from "./spread.ts";

function spread(value: string, type: ValueKind, other: string) {
  const spans: Span[][] = [[{ start: 0, end: value.length, type }], []];
  const before = structuredClone(spans);
  const [first, second] = spreadValues([value, other], spans);
  expect(spans).toEqual(before);
  expect(first).toEqual(before[0]);
  return second!.map(({ start, end }) => other.slice(start, end));
}

it("hides a value wherever else it stands as whole words", () => {
  expect(spread("4711-0815", "RECORD", "4711-0815, 14711-0815, x\\n4711\u20110815")).toEqual([
    "4711-0815",
    "4711\u20110815",
  ]);
});

it("hides the parts of a full name, with the same capitals", () => {
  expect(spread("Anna Weber", "PERSON", "Weber's weber Annabel Anna Weber Anna")).toEqual([
    "Weber",
    "Anna Weber",
    "Anna",
  ]);
});

it.each([3, 3000])("spreads %i values", (count) => {
  const values = Array.from({ length: count }, (_, index) => `AB-${1000 + index}`);
  const spans = values.map((value): Span[] => [{ start: 0, end: value.length, type: "RECORD" }]);
  const result = spreadValues([...values, "XAB-1001 AB-10011 AB-1002."], [...spans, []]);
  expect(result.at(-1)).toEqual([{ start: 18, end: 25, type: "RECORD" }]);
});

it("leaves everyday words and short numbers", () => {
  expect(spread("Will van Dijk", "PERSON", "Will the van suit Dijk?")).toEqual(["Dijk"]);
  expect(spread("2024", "RECORD", "in 2024")).toEqual([]);
});

it("merges overlaps into their union, under the more specific type", () => {
  const lists: Span[][] = [
    [
      { start: 9, end: 12, type: "PHONE" },
      { start: 0, end: 5, type: "PERSON" },
    ],
    [{ start: 3, end: 9, type: "EMAIL" }],
  ];
  expect(mergeSpans(lists)).toEqual([
    { start: 0, end: 9, type: "EMAIL" },
    { start: 9, end: 12, type: "PHONE" },
  ]);
  expect(lists[0]![1]!.end).toBe(5);
});
