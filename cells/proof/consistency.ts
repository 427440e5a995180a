import { sha256 } from "@noble/hashes/sha2.js";
import { decodeBase64, ProofError } from "./proof-error.ts";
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

export function describeBreach(breach: Breach, earlierSize: number, laterSize: number): string {
  return {
    truncated: `The log is truncated: it had ${earlierSize} leaves, and now has ${laterSize}.`,
    forked: `The log is forked: two checkpoints of ${earlierSize} leaves have different roots.`,
    rewritten: `The log is rewritten: its ${laterSize} leaves do not begin with the ${earlierSize} that it had.`,
  }[breach];
}

/** Throws a `ProofError` that names the breach. The checkpoints' signatures are for the caller to check. */
export function checkExtends(earlier: TreeHead, later: TreeHead, proof: string[]): void {
  const breach = breachOf(earlier, later, proof);
  if (breach) throw new ProofError(describeBreach(breach, earlier.size, later.size));
}
