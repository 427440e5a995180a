import { stat } from "node:fs/promises";
import { join } from "node:path";
import { GGMLFileQuantizationType, gguf } from "@huggingface/gguf";
import type { Purpose } from "../../cells/turn/model.ts";
import { tensorBytes } from "./ggml-types.ts";
import { firstFiles, setOf } from "./gguf-sets.ts";
import type { Manifest } from "./manifest.ts";

export type Weights = Pick<Manifest, "weights" | "purpose" | "architecture" | "quantization">;
type Header = { metadata: Record<string, unknown>; tensors: number };

/** Finds the one model among a folder's files, checks that its GGUF files are whole, and says what it is for. */
export async function describeWeights(folder: string, paths: string[]): Promise<Weights> {
  const [member, ...others] = firstFiles(paths);
  if (!member) throw new Error(`${folder} holds no GGUF model. \`cloister model pull\` converts safetensors.`);
  if (others.length > 0) throw new Error(`${folder} holds several models (${member}, ${others[0]}); a bundle has one.`);
  const [weights, ...rest] = setOf(member, paths);
  const first = await readHeader(folder, weights);
  const { metadata } = first;
  const parts = Number(metadata["split.count"] || 1);
  if (parts !== rest.length + 1) {
    throw new Error(`${weights} is one of ${parts} files, which have to be named like model-00001-of-00002.gguf.`);
  }
  let { tensors } = first;
  for (const [index, path] of rest.entries()) {
    const shard = await readHeader(folder, path);
    if (Number(shard.metadata["split.no"]) !== index + 1)
      throw new Error(`${path} is not part ${index + 2} of a model.`);
    tensors += shard.tensors;
  }
  const architecture = metadata["general.architecture"];
  const kind = metadata["general.type"] ?? "model";
  if (typeof architecture !== "string" || architecture === "clip" || kind !== "model" || tensors === 0) {
    throw new Error(`${weights} is a GGUF file, but not a language model.`);
  }
  if (tensors !== Number(metadata["split.tensors.count"] ?? tensors)) {
    throw new Error(`The parts of ${weights} do not belong together: they hold the wrong number of tensors.`);
  }
  const quantization = GGMLFileQuantizationType[Number(metadata["general.file_type"])];
  return { weights, architecture, quantization, purpose: purposeOf(weights, architecture, metadata) };
}

function purposeOf(name: string, architecture: string, metadata: Header["metadata"]): Purpose {
  // llama.cpp's pooling types: 0 none, 1 mean, 2 first token, 3 last token, 4 rank.
  const pooling = Number(metadata[`${architecture}.pooling_type`] ?? 0);
  if (pooling >= 1 && pooling <= 3) return "embedding";
  if (pooling > 3 || metadata[`${architecture}.attention.causal`] === false) {
    throw new Error(`${name} is a reranker or an encoder without pooling, so it can neither chat nor embed.`);
  }
  return "chat";
}

async function readHeader(folder: string, name: string): Promise<Header> {
  const path = join(folder, name);
  const { size } = await stat(path);
  let header: Header;
  let endBytes = 0;
  try {
    const { metadata, tensorInfos, tensorDataOffset, tensorInfoByteRange } = await gguf(path, { allowLocalFile: true });
    header = { metadata: { ...metadata }, tensors: tensorInfos.length };
    // The parser reads zeros past the end of a file, so a cut-off header shows only in where it claims to end.
    endBytes = tensorInfoByteRange[1];
    for (const { dtype, shape, offset } of tensorInfos) {
      const weights = Number(shape.reduce((product, length) => product * length, 1n));
      endBytes = Math.max(endBytes, Number(tensorDataOffset + offset) + tensorBytes(dtype, weights));
    }
  } catch (cause) {
    throw new Error(`${name} is malformed, or not a GGUF file: ${(cause as Error).message}`, { cause });
  }
  if (endBytes > size) throw new Error(`${name} is truncated: it has ${size} bytes and needs at least ${endBytes}.`);
  return header;
}
