import { expect, it } from "vitest";
import { chooseShape } from "./shape.ts";

it.each([
  [{}, 1e9, [8, 131_072]],
  [{}, 100_000, [8, 12_288]],
  [{}, 30_000, [3, 8192]],
  [{}, 3000, [1, 2816]],
  [{}, 1, [1, 512]],
  [{ sequences: 4 }, 10_000, [4, 2304]],
  [{ contextTokens: 20_000 }, 50_000, [2, 20_000]],
  [{ sequences: 2, contextTokens: 100 }, 1, [2, 100]],
])("given %o and room for %d tokens, takes %j", async (asked, room, expected) => {
  const shape = await chooseShape(asked, 131_072, async (each) => each.sequences * each.contextTokens <= room);
  expect([shape.sequences, shape.contextTokens]).toEqual(expected);
});
