import { equalBytes } from "@noble/curves/utils.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { z } from "zod";
import { bundleSchema, trustSchema } from "./bundle.ts";
import { openCheckpoint, originOf, parseNoteKey } from "./checkpoint.ts";
import { decodeBase64, ProofError } from "./proof-error.ts";
import { type Action, actionSchema, type Receipt, receiptSchema } from "./receipt.ts";
import { replayDecisions } from "./replay.ts";
import { leafHash, rootFromProof } from "./tree.ts";
import { receiptType } from "./type-names.ts";

export type Verified = { statement: Receipt | Action; origin: string; index: number; logSize: number };

const statementSchema = z.discriminatedUnion("predicateType", [receiptSchema, actionSchema]);

/** Checks a bundle against keys that the caller already trusts. It needs no network, and throws a `ProofError`. */
export function verifyBundle(untrustedBundle: unknown, trust: unknown): Verified {
  const keys = read(trustSchema, trust, "trust file").logKeys.map(parseNoteKey);
  const bundle = read(bundleSchema, untrustedBundle, "bundle");
  const { origin, size, root } = openCheckpoint(bundle.checkpoint, keys);

  const leaf = { index: bundle.index, hash: leafHash(sha256, utf8ToBytes(bundle.statement)) };
  const proof = bundle.proof.map((hash) => decodeBase64(hash, "a hash in the proof", 32));
  const reached = rootFromProof(sha256, leaf, size, proof);
  if (!reached || !equalBytes(reached, root)) {
    throw new ProofError("The statement is not in the signed log: it, its index or its proof was changed.");
  }

  const statement = read(statementSchema, JSON.parse(bundle.statement), "statement");
  if (originOf(statement.predicate.cell) !== origin)
    throw new ProofError("The statement names another cell than the log.");
  if (statement.predicateType === receiptType) replayDecisions(statement.predicate);
  return { statement, origin, index: bundle.index, logSize: size };
}

function read<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { path, message } = result.error.issues[0] as z.core.$ZodIssue;
  throw new ProofError(`The ${what} is malformed${path.length > 0 ? ` at ${path.join(".")}` : ""}: ${message}.`);
}
