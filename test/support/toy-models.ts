import { generateKeyPairSync, type KeyPairKeyObjectResult } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { ggufHeader, type Metadata, text, u32 } from "../../services/models/convert/gguf-header.ts";

export type Files = Record<string, Buffer>;
export type ToyTensor = { shape: number[]; values: number[]; dtype?: string };

export function newKeys(): KeyPairKeyObjectResult {
  return generateKeyPairSync("ec", { namedCurve: "P-256" });
}

/** A folder holding `files`, removed when the test ends. */
export function scratchFolder(files: Files = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "cloister-models-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [path, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes);
  }
  return folder;
}

/** A well-formed GGUF file of one tensor, which cannot be run. */
export function toyGguf(metadata: Metadata = {}, weights = 64): Buffer {
  const tensors = [{ to: "token_embd.weight", shape: [weights], storage: "F32" as const }];
  const data = Buffer.from(Float32Array.from({ length: weights }, (_, index) => index).buffer);
  return Buffer.concat([ggufHeader({ "general.architecture": text("llama"), ...metadata }, tensors), data]);
}

export function toyShard(index: number, count: number): Buffer {
  return toyGguf({ "split.no": u32(index), "split.count": u32(count), "split.tensors.count": u32(count) });
}

export const json = (value: unknown) => Buffer.from(JSON.stringify(value));

export function safetensors(tensors: Record<string, ToyTensor>): Buffer {
  const header: Record<string, unknown> = { __metadata__: { format: "pt" } };
  let offset = 0;
  const data = Object.entries(tensors).map(([name, { shape, values, dtype = "F32" }]) => {
    header[name] = { dtype, shape, data_offsets: [offset, offset + values.length * 4] };
    offset += values.length * 4;
    return Buffer.from(Float32Array.from(values).buffer);
  });
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(json(header).length));
  return Buffer.concat([length, json(header), ...data]);
}

export function toyLlamaTensors(): Record<string, ToyTensor> {
  const layer = (names: string[], shape: number[]) => names.map((name) => [`model.layers.0.${name}`, shape] as const);
  const shapes = [
    ["model.embed_tokens", [8, 32]] as const,
    ["model.norm", [32]] as const,
    ...layer(["input_layernorm", "post_attention_layernorm"], [32]),
    ...layer(["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj"], [32, 32]),
    ...layer(["mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"], [32, 32]),
  ];
  return Object.fromEntries(
    shapes.map(([name, shape], seed) => {
      const values = Array.from({ length: shape[0]! * (shape[1] ?? 1) }, (_, index) => Math.sin(seed + index));
      return [`${name}.weight`, { shape: [...shape], values }];
    }),
  );
}

/** A publisher's folder for a one-layer Llama, with `config` and `tokenizer` laid over its settings. */
export function toyLlama(config: object = {}, tokenizer: object = {}): Files {
  const pretokenizers = [
    { type: "Digits", individual_digits: true },
    { type: "ByteLevel", add_prefix_space: false, use_regex: true },
  ];
  return {
    "config.json": json({
      architectures: ["LlamaForCausalLM"],
      vocab_size: 8,
      hidden_size: 32,
      intermediate_size: 32,
      num_hidden_layers: 1,
      num_attention_heads: 4,
      tie_word_embeddings: true,
      ...config,
    }),
    "tokenizer.json": json({
      pre_tokenizer: { type: "Sequence", pretokenizers },
      added_tokens: [{ id: 3, content: "<end>", special: true, lstrip: false, rstrip: false, single_word: false }],
      model: { type: "BPE", vocab: { a: 0, b: 1, ab: 2 }, merges: [["a", "b"]] },
      ...tokenizer,
    }),
    "tokenizer_config.json": json({ eos_token: { content: "<end>" } }),
    "model.safetensors": safetensors(toyLlamaTensors()),
  };
}
