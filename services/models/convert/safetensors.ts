import { type FileHandle, open } from "node:fs/promises";
import { getFloat16 } from "@petamoriken/float16";
import { z } from "zod";
import { parseJson, parseValue } from "../json.ts";

export type StoredTensor = { name: string; path: string; dtype: string; shape: number[]; start: number; bytes: number };

const maxHeaderBytes = 16 << 20;
const widths: Record<string, number> = { F32: 4, F16: 2, BF16: 2 };
const count = z.int().nonnegative();
const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(count).max(8),
  data_offsets: z.tuple([count, count]).refine(([from, to]) => from <= to, "it ends before it begins"),
});

/** Lists a file's tensors, each known to lie inside the file. `label` names it in errors. */
export async function listTensors(label: string, path: string): Promise<StoredTensor[]> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const length =
      size < 8 ? Number.POSITIVE_INFINITY : Number((await readAt(file, Buffer.alloc(8), 0)).readBigUInt64LE());
    if (length > Math.min(maxHeaderBytes, size - 8))
      throw new Error(`${label} is truncated, or not a safetensors file.`);
    const header = parseJson(label, await readAt(file, Buffer.alloc(length), 8), z.record(z.string(), z.unknown()));
    return Object.entries(header)
      .filter(([name]) => name !== "__metadata__")
      .map(([name, entry]) => {
        const { dtype, shape, data_offsets: offsets } = parseValue(`${label}: ${name}`, entry, entrySchema);
        if (8 + length + offsets[1] > size) throw new Error(`${label} is truncated: ${name} lies past its end.`);
        return { name, path, dtype, shape, start: 8 + length + offsets[0], bytes: offsets[1] - offsets[0] };
      });
  } finally {
    await file.close();
  }
}

export function requireFloats({ name, dtype, shape, bytes }: StoredTensor): void {
  const width = Object.hasOwn(widths, dtype) ? widths[dtype] : undefined;
  if (!width) throw new Error(`${name} is stored as ${dtype}; only F32, F16 and BF16 can be converted.`);
  if (bytes !== shape.reduce((product, length) => product * length, width)) {
    throw new Error(`${name} does not have the size that its shape needs.`);
  }
}

/** Yields a tensor's values, `sliceWeights` at a time. Each slice is overwritten by the next. */
export async function* readTensor(tensor: StoredTensor, sliceWeights: number): AsyncIterable<Float32Array> {
  const width = widths[tensor.dtype] as number;
  const raw = Buffer.allocUnsafeSlow(Math.min(sliceWeights * width, tensor.bytes));
  const floats = new Float32Array(raw.length / width);
  const file = await open(tensor.path);
  try {
    for (let done = 0; done < tensor.bytes; done += raw.length) {
      const slice = await readAt(file, raw.subarray(0, tensor.bytes - done), tensor.start + done);
      const values = floats.subarray(0, slice.length / width);
      widen(tensor.dtype, slice, values);
      yield values;
    }
  } finally {
    await file.close();
  }
}

const halfBits = new DataView(Uint16Array.from({ length: 1 << 16 }, (_, bits) => bits).buffer);
const float16Values = Float32Array.from({ length: 1 << 16 }, (_, bits) => getFloat16(halfBits, bits * 2, true));

/** Typed arrays take the machine's byte order; every platform of node-llama-cpp is little-endian, like the format. */
function widen(dtype: string, raw: Buffer, values: Float32Array): void {
  const { length } = values;
  if (dtype === "F32") {
    values.set(new Float32Array(raw.buffer, 0, length));
    return;
  }
  const halves = new Uint16Array(raw.buffer, 0, length);
  if (dtype === "BF16") {
    const bits = new Int32Array(values.buffer, 0, length);
    for (let index = 0; index < length; index++) bits[index] = (halves[index] as number) << 16;
  } else {
    for (let index = 0; index < length; index++) values[index] = float16Values[halves[index] as number] as number;
  }
}

async function readAt(file: FileHandle, buffer: Buffer, position: number): Promise<Buffer> {
  for (let done = 0; done < buffer.length; ) {
    const { bytesRead } = await file.read(buffer, done, buffer.length - done, position + done);
    if (bytesRead === 0) throw new Error("A safetensors file shrank while it was being converted.");
    done += bytesRead;
  }
  return buffer;
}
