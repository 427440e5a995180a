import { sha256 } from "@noble/hashes/sha2.js";
import { decodeBase64 } from "./proof-error.ts";
import { isConsistent, type TreeHead } from "./tree.ts";

export const breaches = ["truncated", "forked", "rewritten"] as const;
export type Breach = (typeof breaches)[number];

/** How a log at `later` fails to extend itself at `earlier`, if it does. `proof` is in base64. */
export function breachOf(earlier: TreeHead, later: TreeHead, proof: string[]): Breach | undefined {
  if (later.size < earlier.size) return "truncated";
  if (later.size === earlier.size) return isConsistent(sha256, earlier, later, []) ? undefined : "forked";
  const hashes = proof.map((hash) => decodeBase64(hash, "a consistency proof", 32));
  return isConsistent(sha256, earlier, later, hashes) ? undefined : "rewritten";
}
