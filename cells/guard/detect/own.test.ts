import fc from "fast-check";
import { expect, it } from "vitest";
import { ownFinder } from "./own.ts";

function found(terms: string[], patterns: string[], text: string) {
  return ownFinder({ terms, patterns })(text).map(({ start, end }) => text.slice(start, end));
}

it("finds terms as whole words in any case, through disguises", () => {
  const text = "İ PROJECT\nfalcon, falconry, ØRS\u200bTED's c++ 关于天河计划的 Q";
  expect(found(["Project Falcon", "falcon", "Ørsted", "C++", "天河", "q", " "], [], text)).toEqual([
    "PROJECT\nfalcon",
    "ØRS\u200bTED",
    "c++",
    "天河",
    "Q",
  ]);
});

it("finds patterns in folded text, and ignores empty matches", () => {
  expect(found([], ["acme-\\d+", "z*"], "😀 ACME\u2011１２ b")).toEqual(["ACME\u2011１２"]);
});

it("takes ten thousand terms", () => {
  const terms = Array.from({ length: 10_000 }, (_, index) => `site ${index}`);
  expect(found(terms, [], "site 9999, site 10000")).toEqual(["site 9999"]);
});

it("covers the same words as a plain search, however terms overlap", () => {
  const phrase = (maxLength: number) =>
    fc.array(fc.constantFrom("a", "b", "ab"), { minLength: 1, maxLength }).map((words) => words.join(" "));
  fc.assert(
    fc.property(fc.array(phrase(4)), phrase(20), (terms, text) => {
      const spans = ownFinder({ terms, patterns: [] })(text);
      const expected = [...text].map(() => false);
      for (let at = 0; at < text.length; at++) {
        for (const term of terms)
          if (` ${text} `.startsWith(` ${term} `, at)) expected.fill(true, at, at + term.length);
      }
      expect([...text].map((_, at) => spans.some(({ start, end }) => start <= at && at < end))).toEqual(expected);
    }),
  );
});
