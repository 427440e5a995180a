import { describe, expect, it } from "vitest";
import { type Files, scratchFolder, toyGguf, toyShard } from "../../test/support/toy-models.ts";
import { flag, text, u32 } from "./convert/gguf-header.ts";
import { describeWeights } from "./weights.ts";

const describeFiles = (files: Files) => describeWeights(scratchFolder(files), Object.keys(files));

describe("describeWeights", () => {
  it.each([
    [{}, "chat"],
    [{ "llama.pooling_type": u32(0) }, "chat"],
    [{ "llama.pooling_type": u32(3) }, "embedding"],
  ])("finds the purpose of %j", async (metadata, purpose) => {
    expect(await describeFiles({ "m.gguf": toyGguf(metadata) })).toMatchObject({ purpose });
  });

  it("refuses a file cut off at any length", async () => {
    const whole = toyGguf({}, 8);
    for (let length = 0; length < whole.length; length++) {
      await expect(describeFiles({ "m.gguf": whole.subarray(0, length) })).rejects.toThrow(
        /m\.gguf is (truncated|malformed)/,
      );
    }
  });

  const [first, second] = ["m-00001-of-00002.gguf", "m-00002-of-00002.gguf"];
  it.each<[string, Files, RegExp]>([
    ["a web page", { "m.gguf": Buffer.from("<!doctype html>") }, /not a GGUF file/],
    ["a reranker", { "m.gguf": toyGguf({ "llama.pooling_type": u32(4) }) }, /neither chat nor embed/],
    ["a bare encoder", { "m.gguf": toyGguf({ "llama.attention.causal": flag(false) }) }, /neither chat nor embed/],
    ["an adapter", { "m.gguf": toyGguf({ "general.type": text("adapter") }) }, /not a language model/],
    ["two models", { "a.gguf": toyGguf(), "b.gguf": toyGguf() }, /several models/],
    ["a missing part", { [first]: toyShard(0, 2) }, /00002-of-00002\.gguf is missing/],
    ["a renamed part", { "m.gguf": toyShard(0, 2) }, /one of 2 files/],
    ["a repeated part", { [first]: toyShard(0, 2), [second]: toyShard(0, 2) }, /is not part 2/],
    ["a truncated part", { [first]: toyShard(0, 2), [second]: toyShard(1, 2).subarray(0, -1) }, /truncated/],
  ])("refuses %s", async (_, files, message) => {
    await expect(describeFiles(files)).rejects.toThrow(message);
  });
});
