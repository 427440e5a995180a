import { join } from "node:path";
import { GGMLFileQuantizationType } from "@huggingface/gguf";
import { z } from "zod";
import { parseJson } from "../json.ts";
import type { FileRecord } from "../manifest.ts";
import type { Watch } from "../progress.ts";
import { readSmallFile } from "../small-file.ts";
import type { Source } from "../source/source.ts";
import { bertRecipe } from "./bert.ts";
import { text, u32 } from "./gguf-header.ts";
import { llamaRecipe } from "./llama.ts";
import type { Quantization } from "./quantize.ts";
import { type Recipe, type Settings, useGguf } from "./recipe.ts";
import { listTensors, requireFloats, type StoredTensor } from "./safetensors.ts";
import { type Conversion, writeGguf } from "./write-gguf.ts";

const maxSettingsBytes = 32 << 20;
const indexFile = "model.safetensors.index.json";
const indexSchema = z.object({ weight_map: z.record(z.string(), z.string()) });

const recipes = { LlamaForCausalLM: llamaRecipe, BertModel: bertRecipe };
const architectureSchema = z.object({
  architectures: z.tuple([
    z.enum(["LlamaForCausalLM", "BertModel"], {
      error: ({ input }) => `only LlamaForCausalLM and BertModel are verified for conversion, not ${input}. ${useGguf}`,
    }),
  ]),
});

/** Writes a publisher's safetensors into `folder` as one GGUF file. */
export async function convert(
  source: Source,
  quantization: Quantization | undefined,
  folder: string,
  watch: Watch,
): Promise<FileRecord> {
  const settings = settingsOf(source);
  const { architectures } = await settings.json("config.json", architectureSchema);
  const recipe = await recipes[architectures[0]](settings, quantization);
  const tensors = match(recipe, await fetchTensors(source, settings));
  const metadata = {
    ...recipe.metadata,
    "general.type": text("model"),
    "general.name": text(source.origin().ref.replace(/^.*[:/]/, "")),
    "general.file_type": u32(GGMLFileQuantizationType[recipe.quantization]),
    "general.quantization_version": u32(2),
  };
  return writeGguf(join(folder, "model.gguf"), metadata, tensors, watch);
}

function settingsOf(source: Source): Settings {
  const fetched = new Map<string, string>();
  async function read(path: string): Promise<Buffer> {
    const size = source.sizes.get(path);
    if (size === undefined) throw new Error(`${source.label} has no ${path}, which conversion needs.`);
    if (size > maxSettingsBytes) throw new Error(`${path} has ${size} bytes; the limit is ${maxSettingsBytes}.`);
    const local = fetched.get(path) ?? ((await source.fetch([path]))[0] as string);
    fetched.set(path, local);
    return readSmallFile(local, maxSettingsBytes);
  }
  return {
    has: (path: string): boolean => source.sizes.has(path),
    json: async <T>(path: string, schema: z.ZodType<T>): Promise<T> => parseJson(path, await read(path), schema),
    text: async (path: string): Promise<string> => new TextDecoder("utf-8", { fatal: true }).decode(await read(path)),
  };
}

async function fetchTensors(source: Source, settings: Settings): Promise<StoredTensor[]> {
  const names = settings.has("model.safetensors")
    ? ["model.safetensors"]
    : [...new Set(Object.values((await settings.json(indexFile, indexSchema)).weight_map))].sort();
  const missing = names.find((name) => !settings.has(name));
  if (missing) throw new Error(`${source.label} has no ${missing}, which ${indexFile} names.`);
  const tensors: StoredTensor[][] = [];
  for (const [index, path] of (await source.fetch(names)).entries()) {
    tensors.push(await listTensors(names[index] as string, path));
  }
  return tensors.flat();
}

/** A tensor left over would mean that the model computes something that the GGUF does not. */
function match(recipe: Recipe, stored: StoredTensor[]): Conversion[] {
  const unused = new Map<string, StoredTensor>();
  for (const tensor of stored) {
    const name = recipe.canonicalName(tensor.name);
    if (name === undefined) continue;
    if (unused.has(name)) throw new Error(`The weights hold ${name} twice.`);
    unused.set(name, tensor);
  }
  const conversions = recipe.tensors.map((wanted) => {
    const tensor = unused.get(wanted.from);
    if (!tensor) throw new Error(`The weights lack ${wanted.from}.`);
    if (tensor.shape.join() !== wanted.shape.join()) {
      throw new Error(`${wanted.from} has the shape [${tensor.shape}], but config.json implies [${wanted.shape}].`);
    }
    requireFloats(tensor);
    unused.delete(wanted.from);
    return { ...wanted, stored: tensor };
  });
  const [extra] = unused.keys();
  if (extra !== undefined)
    throw new Error(`The weights hold ${extra}, which is not verified for conversion. ${useGguf}`);
  return conversions;
}
