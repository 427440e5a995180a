import { readdirSync, readFileSync } from "node:fs";
import { GGMLQuantizationType, gguf } from "@huggingface/gguf";
import { describe, expect, it } from "vitest";
import {
  type Files,
  json,
  newKeys,
  safetensors,
  scratchFolder,
  type ToyTensor,
  toyLlama,
  toyLlamaTensors,
} from "../../../test/support/toy-models.ts";
import { pullModel } from "../pull.ts";
import { readTensor } from "./safetensors.ts";

const signingKey = newKeys().privateKey;
const pull = (files: Files, suffix = "", modelsDir = scratchFolder()) =>
  pullModel({ ref: scratchFolder(files) + suffix, name: "m", modelsDir, signingKey });
const withTensors = (changes: Record<string, ToyTensor>) => ({
  ...toyLlama(),
  "model.safetensors": safetensors({ ...toyLlamaTensors(), ...changes }),
});
const norm = (value: number, dtype = "F32") => ({ shape: [32], values: Array(32).fill(value), dtype });

async function tensorData(files: Files) {
  const { weightsPath } = await pull(files);
  return readFileSync(weightsPath).subarray(
    Number((await gguf(weightsPath, { allowLocalFile: true })).tensorDataOffset),
  );
}

describe("conversion", () => {
  it.each([
    ["", "Q4_0"],
    [":q8_0", "Q8_0"],
  ])("of a folder%s stores matrices as %s, embeddings as Q8_0 and norms as F32", async (suffix, matrices) => {
    const bundle = await pull({ ...toyLlama(), "chat_template.jinja": Buffer.from("{{ messages }}") }, suffix);
    const { metadata, tensorInfos } = await gguf(bundle.weightsPath, { allowLocalFile: true });
    expect(Object.fromEntries(tensorInfos.map(({ name, dtype }) => [name, GGMLQuantizationType[dtype]]))).toMatchObject(
      {
        "blk.0.attn_q.weight": matrices,
        "token_embd.weight": "Q8_0",
        "output_norm.weight": "F32",
      },
    );
    expect(metadata).toMatchObject({
      "tokenizer.ggml.tokens": ["a", "b", "ab", "<end>", "[PAD4]", "[PAD5]", "[PAD6]", "[PAD7]"],
      "tokenizer.ggml.merges": ["a b"],
      "tokenizer.ggml.eos_token_id": 3,
      "tokenizer.chat_template": "{{ messages }}",
    });
  });

  it("gives the same weights from several files as from one", async () => {
    const entries = Object.entries(toyLlamaTensors());
    const { "model.safetensors": _, ...settings } = toyLlama();
    const weight_map = Object.fromEntries(
      entries.map(([name], index) => [name, index < 4 ? "a.safetensors" : "b.safetensors"]),
    );
    const sharded = {
      ...settings,
      "model.safetensors.index.json": json({ weight_map }),
      "a.safetensors": safetensors(Object.fromEntries(entries.slice(0, 4))),
      "b.safetensors": safetensors(Object.fromEntries(entries.slice(4))),
    };
    expect(await tensorData(sharded)).toEqual(await tensorData(toyLlama()));
  });

  it.each([
    ["F16", [0x3c00, 0xc100, 0x0001], [1, -2.5, 2 ** -24]],
    ["BF16", [0x3f80, 0xc020, 0x3380], [1, -2.5, 2 ** -24]],
  ])("reads %s, across slices", async (dtype, bits, expected) => {
    const path = `${scratchFolder({ data: Buffer.from(Uint16Array.from(bits).buffer) })}/data`;
    const values = [];
    for await (const slice of readTensor({ name: "t", path, dtype, shape: [3], start: 0, bytes: 6 }, 2))
      values.push(...slice);
    expect(values).toEqual(expected);
  });

  const weights = toyLlama()["model.safetensors"]!;
  const bert = { ...toyLlama({ architectures: ["BertModel"] }), "modules.json": json([{ type: "models.Pooling" }]) };
  it.each<[string, Files, RegExp]>([
    ["another architecture", toyLlama({ architectures: ["MambaForCausalLM"] }), /not MambaForCausalLM/],
    ["rope scaling", toyLlama({ rope_scaling: { rope_type: "llama3" } }), /rope_scaling.*llama3/],
    [
      "rope scaling as newer configs spell it",
      toyLlama({ rope_parameters: { rope_type: "yarn", rope_theta: 1 } }),
      /yarn/,
    ],
    ["another pre-tokeniser", toyLlama({}, { pre_tokenizer: { type: "Metaspace" } }), /pre_tokenizer: only SmolLM/],
    ["a normaliser", toyLlama({}, { normalizer: { type: "NFC" } }), /normalizer.*NFC/],
    ["an absurd size", toyLlama({ num_hidden_layers: 1e9 }), /num_hidden_layers/],
    ["a shape that the config contradicts", toyLlama({ intermediate_size: 64 }), /gate_proj.*shape/],
    ["a missing tensor", toyLlama({ tie_word_embeddings: false }), /lack lm_head\.weight/],
    ["an unknown tensor", withTensors({ "model.norm.bias": norm(0) }), /model\.norm\.bias.*not verified/],
    ["integer weights", withTensors({ "model.norm.weight": norm(0, "I32") }), /stored as I32/],
    ["NaN", withTensors({ "model.norm.weight": norm(Number.NaN) }), /model\.norm\.weight cannot be converted/],
    ["truncated weights", { ...toyLlama(), "model.safetensors": weights.subarray(0, -1) }, /is truncated/],
    ["a Git LFS pointer", { ...toyLlama(), "model.safetensors": Buffer.from("version https://") }, /not a safetensors/],
    ["broken settings", { ...toyLlama(), "config.json": Buffer.from("{") }, /config\.json is not valid JSON/],
    ["other pooling", { ...bert, "1_Pooling/config.json": json({ pooling_mode_mean_tokens: false }) }, /pooling_mode/],
    ["a dense layer", { ...bert, "modules.json": json([{ type: "models.Dense" }]) }, /module is not verified/],
  ])("refuses %s and leaves nothing behind", async (_, files, message) => {
    const modelsDir = scratchFolder();
    await expect(pull(files, "", modelsDir)).rejects.toThrow(message);
    expect(readdirSync(modelsDir)).toEqual([]);
  });
});
