import { base64 } from "@scure/base";
import type { z } from "zod";

/** A bundle does not verify. The message names what broke. */
export class ProofError extends Error {
  override name = "ProofError";
}

/** Strict, so that no two texts decode to the same bytes. */
export function decodeBase64(text: string, what: string, length?: number): Uint8Array {
  let bytes: Uint8Array;
  try {
    bytes = base64.decode(text);
  } catch {
    throw new ProofError(`The base64 of ${what} is malformed.`);
  }
  if (length !== undefined && bytes.length !== length) throw new ProofError(`The length of ${what} is wrong.`);
  return bytes;
}

export function read<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { path, message } = result.error.issues[0] as z.core.$ZodIssue;
  throw new ProofError(`The ${what} is malformed${path.length > 0 ? ` at ${path.join(".")}` : ""}: ${message}.`);
}

export function readJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new ProofError(`The ${what} is not JSON.`);
  }
}
