import { describe, expect, it } from "vitest";
import { choose } from "./choose.ts";

const from = (paths: string[], wanted?: string) =>
  choose({ label: "o/r", sizes: new Map(paths.map((path) => [path, 1])) }, wanted);
const split = ["Q6_K/m-Q6_K-00001-of-00002.gguf", "Q6_K/m-Q6_K-00002-of-00002.gguf"];
const repo = [
  "m-Q4_0.gguf",
  "m-q4_k_m.gguf",
  "m-F16.gguf",
  "m-BF16.gguf",
  "mmproj-m-F16.gguf",
  "m-UD-Q4_K_XL.gguf",
  ...split,
];

describe("choose", () => {
  it.each([
    [undefined, ["m-q4_k_m.gguf"]],
    ["q4_0", ["m-Q4_0.gguf"]],
    ["F16", ["m-F16.gguf"]],
    ["UD-Q4_K_XL", ["m-UD-Q4_K_XL.gguf"]],
    ["Q6_K", split],
    ["m-Q6_K-00002-of-00002.gguf", split],
  ])("takes the files for %s", (wanted, files) => {
    expect(from(repo, wanted)).toEqual({ kind: "gguf", files });
  });

  it("takes a lone model whatever its name, and a whole file over its split twin", () => {
    expect(from(["model.gguf", "imatrix.gguf"])).toMatchObject({ files: ["model.gguf"] });
    expect(from([...split, "Q6_K/m-Q6_K.gguf"])).toMatchObject({ files: ["Q6_K/m-Q6_K.gguf"] });
  });

  it("converts when no GGUF is the quantisation asked for", () => {
    expect(from(["m-Q4_0.gguf", "model.safetensors"], "q8_0")).toEqual({ kind: "convert", quantization: "Q8_0" });
  });

  it("says what there is to choose from", () => {
    expect(() => from(repo, "Q2_K")).toThrow(/no Q2_K.*Q6_K.*Q4_0/);
    expect(() => from(["model.safetensors"], "Q4_K_M")).toThrow(/Q4_0, Q8_0/);
    expect(() => from(["a-Q4_0.gguf", "b-Q4_0.gguf"])).toThrow(/several.*a-Q4_0\.gguf, b-Q4_0\.gguf/);
    expect(() => from(["pytorch_model.bin"])).toThrow(/neither a GGUF model nor model\.safetensors/);
  });
});
