import { posix } from "node:path";
import { parseGGUFQuantLabel, parseGgufShardFilename } from "@huggingface/gguf";
import { type Quantization, quantizations } from "../convert/quantize.ts";
import { firstFiles, type GgufSet, setOf } from "../gguf-sets.ts";
import type { Source } from "./source.ts";

export type Choice = { kind: "gguf"; files: GgufSet } | { kind: "convert"; quantization: Quantization | undefined };

/** Q4_K_M is also what llama.cpp and Ollama take when not told; the rest go from small and good to large. */
const preferred = ["Q4_K_M", "Q4_0", "Q4_K_S", "MXFP4", "Q5_K_M", "Q5_0", "Q6_K", "Q8_0", "F16", "BF16", "F32"];
const maxListed = 40;

/** A ready GGUF wins over converting, as long as it is the quantisation that was asked for. */
export function choose(source: Pick<Source, "label" | "sizes">, wanted: string | undefined): Choice {
  const paths = [...source.sizes.keys()];
  const models = withoutSplitTwins(firstFiles(paths));
  const [match, ...others] = matching(models, paths, wanted);
  if (match && others.length === 0) return { kind: "gguf", files: setOf(match, paths) };
  if (match)
    throw new Error(`${source.label} has several such models. Name one after a colon: ${listed([match, ...others])}.`);

  const quantization = quantizations.find((name) => name === wanted?.toUpperCase());
  const convertible = source.sizes.has("model.safetensors") || source.sizes.has("model.safetensors.index.json");
  if (convertible && (quantization || !wanted)) return { kind: "convert", quantization };

  const offers = [...models.map((path) => parseGGUFQuantLabel(path) ?? path), ...(convertible ? quantizations : [])];
  if (offers.length === 0) throw new Error(`${source.label} holds neither a GGUF model nor model.safetensors.`);
  throw new Error(
    `${source.label} has no ${wanted ?? "usual quantisation"}. Name one after a colon: ${listed(offers)}.`,
  );
}

function matching(models: string[], paths: string[], wanted: string | undefined): string[] {
  if (wanted && /\.gguf$/i.test(wanted)) {
    return paths.includes(wanted) ? [wanted] : paths.filter((path) => posix.basename(path) === wanted);
  }
  if (!wanted && models.length === 1) return models;
  const label =
    wanted?.toUpperCase() ?? preferred.find((name) => models.some((path) => parseGGUFQuantLabel(path) === name));
  return label ? models.filter((path) => parseGGUFQuantLabel(path) === label) : [];
}

/** Some publishers offer the same model both whole and split. */
function withoutSplitTwins(models: string[]): string[] {
  return models.filter((path) => {
    const shard = parseGgufShardFilename(path);
    return !shard || !models.includes(`${shard.prefix}.gguf`);
  });
}

function listed(names: string[]): string {
  return [...new Set(names)].slice(0, maxListed).join(", ");
}
