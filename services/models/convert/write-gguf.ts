import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { FileRecord } from "../manifest.ts";
import type { Watch } from "../progress.ts";
import { requireRoom } from "../stage.ts";
import { ggufHeader, type Metadata, padding, storedBytes } from "./gguf-header.ts";
import { encoders } from "./quantize.ts";
import type { TensorRecipe } from "./recipe.ts";
import { readTensor, type StoredTensor } from "./safetensors.ts";

export type Conversion = TensorRecipe & { stored: StoredTensor };

/** Memory in use depends on this, and not on the size of the model or of a tensor. */
const sliceWeights = 1 << 19;

export async function writeGguf(
  path: string,
  metadata: Metadata,
  tensors: Conversion[],
  watch: Watch,
): Promise<FileRecord> {
  const header = ggufHeader(metadata, tensors);
  const totalBytes = tensors
    .map(({ storage, shape }) => storedBytes(storage, shape))
    .reduce((sum, bytes) => sum + bytes + padding(bytes).length, header.length);
  await requireRoom(dirname(path), totalBytes);

  const hash = createHash("sha256");
  let doneBytes = 0;
  const file = await open(path, "wx");
  const write = async (bytes: Uint8Array): Promise<void> => {
    watch.signal?.throwIfAborted();
    hash.update(bytes);
    await file.appendFile(bytes);
    doneBytes += bytes.length;
    watch.onProgress?.({ step: "convert", file: basename(path), doneBytes, totalBytes });
  };
  try {
    await write(header);
    for (const tensor of tensors) {
      for await (const bytes of encodeTensor(tensor)) await write(bytes);
      await write(padding(doneBytes));
    }
    await file.sync();
  } finally {
    await file.close();
  }
  return { path: basename(path), sizeBytes: doneBytes, sha256: hash.digest("hex") };
}

/** Each slice is overwritten by the next. */
async function* encodeTensor({ stored, shape, storage, headRows = 1 }: Conversion): AsyncIterable<Uint8Array> {
  const columns = shape.at(-1) as number;
  const rowBytes = storedBytes(storage, [columns]);
  const sliceRows = headRows * Math.ceil(sliceWeights / (headRows * columns));
  const out = new DataView(new ArrayBuffer(Math.min(sliceRows * rowBytes, storedBytes(storage, shape))));
  const encode = encoders[storage];
  for await (const values of readTensor(stored, sliceRows * columns)) {
    const rows = values.length / columns;
    try {
      for (let row = 0; row < rows; row++) {
        const first = sourceRow(row, headRows) * columns;
        encode(values.subarray(first, first + columns), out, row * rowBytes);
      }
    } catch (cause) {
      throw new Error(`${stored.name} cannot be converted: ${(cause as Error).message}.`, { cause });
    }
    yield new Uint8Array(out.buffer, 0, rows * rowBytes);
  }
}

/** `transformers` rotates a head's row i with row i + half; llama.cpp rotates neighbours. */
function sourceRow(row: number, headRows: number): number {
  const inHead = row % headRows;
  return row - inHead + (inHead >> 1) + (inHead & 1) * (headRows >> 1);
}
