import { base64 } from "@scure/base";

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
