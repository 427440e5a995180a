import { z } from "zod";
import type { Metadata } from "./gguf-header.ts";
import { blockWeights, type Quantization, type Storage } from "./quantize.ts";

/** How one of the publisher's tensors becomes one of llama.cpp's. */
export type TensorRecipe = {
  from: string;
  to: string;
  /** Rows first, as PyTorch has it. */
  shape: [length: number] | [rows: number, columns: number];
  storage: Storage;
  /** Rows in each attention head, if the two halves of a head have to be interleaved. */
  headRows?: number;
};

/** All that differs between architectures. It is made from the small files, before any weights are downloaded. */
export type Recipe = {
  quantization: Quantization;
  metadata: Metadata;
  tensors: TensorRecipe[];
  /** The name by which `tensors` knows a stored tensor, or undefined for one that inference does not use. */
  canonicalName(stored: string): string | undefined;
};

/** The publisher's small files. */
export type Settings = {
  has(path: string): boolean;
  json<T>(path: string, schema: z.ZodType<T>): Promise<T>;
  text(path: string): Promise<string>;
};

export const layerCount = z.int().min(1).max(512);
export const headCount = z.int().min(1).max(1024);
export const vocabularySize = z.int().min(1).max(1_000_000);
export const width = z.int().min(1).max(131_072).multipleOf(blockWeights);

export const useGguf = "Pull a GGUF of this model instead.";

/** A setting that changes what the model computes, with the only value whose conversion has been checked. */
export function verified<const T extends string | number | boolean | null>(value: T): z.ZodLiteral<T> {
  return z.literal(value, {
    error: ({ input }) =>
      `only ${JSON.stringify(value)} is verified for conversion, not ${JSON.stringify(input)?.slice(0, 200)}. ${useGguf}`,
  });
}
