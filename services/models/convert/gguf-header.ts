import {
  GGMLQuantizationType,
  type GGUFTypedMetadata,
  GGUFValueType,
  type MetadataValue,
  serializeGgufMetadata,
} from "@huggingface/gguf";
import { tensorBytes } from "../ggml-types.ts";
import type { Storage } from "./quantize.ts";

type Entry = { type: GGUFValueType; subType?: GGUFValueType; value: MetadataValue };
export type Metadata = Record<string, Entry>;
export type TensorLayout = { to: string; shape: number[]; storage: Storage };

const { ARRAY, BOOL, FLOAT32, INT32, STRING, UINT32, UINT64 } = GGUFValueType;
export const u32 = (value: number): Entry => ({ type: UINT32, value });
export const f32 = (value: number): Entry => ({ type: FLOAT32, value });
export const flag = (value: boolean): Entry => ({ type: BOOL, value });
export const text = (value: string): Entry => ({ type: STRING, value });
export const texts = (value: string[]): Entry => ({ type: ARRAY, subType: STRING, value });
export const i32s = (value: number[]): Entry => ({ type: ARRAY, subType: INT32, value });

const alignment = 32;

export function padding(bytes: number): Buffer {
  return Buffer.alloc((alignment - (bytes % alignment)) % alignment);
}

export function storedBytes(storage: Storage, shape: number[]): number {
  return tensorBytes(
    GGMLQuantizationType[storage],
    shape.reduce((product, length) => product * length, 1),
  );
}

/** Everything before the tensors' data, which must follow in this order, each padded. */
export function ggufHeader(metadata: Metadata, tensors: TensorLayout[]): Buffer {
  const typed = { version: u32(3), tensor_count: { type: UINT64, value: BigInt(tensors.length) }, ...metadata };
  // The library writes no tensor table, and one follows the metadata without padding.
  const parts = [serializeGgufMetadata(typed as GGUFTypedMetadata, { alignment: 1 })];
  let offset = 0;
  for (const { to, shape, storage } of tensors) {
    const name = Buffer.from(to);
    const entry = Buffer.alloc(8 + name.length + 4 + 8 * shape.length + 4 + 8);
    let at = entry.writeBigUInt64LE(BigInt(name.length));
    at += name.copy(entry, at);
    at = entry.writeUInt32LE(shape.length, at);
    for (const length of shape.toReversed()) at = entry.writeBigUInt64LE(BigInt(length), at);
    at = entry.writeUInt32LE(GGMLQuantizationType[storage], at);
    entry.writeBigUInt64LE(BigInt(offset), at);
    parts.push(entry);
    offset += storedBytes(storage, shape);
    offset += padding(offset).length;
  }
  const header = Buffer.concat(parts);
  return Buffer.concat([header, padding(header.length)]);
}
