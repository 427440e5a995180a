import { expect, it } from "vitest";
import { checkChain, type Link } from "./chain.ts";

type Previous = { previous: string | null; previousId?: string };

const chainOf = (...all: Previous[]) =>
  all.map((each, index) => {
    const turn = { cell: "eu.2", principal: "p", session: { id: "s", ...each }, decisions: [], outcome: "failed" };
    return { turn, hash: `hash${index}`, index } as unknown as Link;
  });

const [start, elsewhere, second] = [{ previous: null }, { previous: "h", previousId: "eu.1.a" }, { previous: "hash0" }];

it("takes a chain from a session's start, or from another cell's receipt", () => {
  for (const first of [start, elsewhere]) expect(() => checkChain(chainOf(first, second))).not.toThrow();
});

it.each<[string, Previous, Previous]>([
  ["begins after a receipt of its own cell", { previous: "h", previousId: "eu.2.a" }, second],
  ["begins after an id that names no cell", { previous: "h", previousId: "a" }, second],
  ["begins after a hash alone", { previous: "h" }, second],
  ["names another cell's receipt on the way", start, elsewhere],
])("refuses a chain that %s", (_, ...all) => {
  expect(() => checkChain(chainOf(...all))).toThrow("chain is broken");
});
