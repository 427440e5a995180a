import { equalBytes } from "@noble/curves/utils.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { isSignedAs } from "../fabric/signed.ts";
import { canonical } from "../tools/arguments.ts";
import { certificatesAt, certifies } from "./agreement.ts";
import { bundleSchema, type Entry, firstBundleSchema, type VerificationBundle } from "./bundle.ts";
import { checkChain } from "./chain.ts";
import { checkCouncil } from "./council.ts";
import { checkDisclosure, type Disclosed, type Kept } from "./disclosure.ts";
import { verifierFor } from "./envelopes.ts";
import { checkMarkings } from "./marked.ts";
import { type OpenLog, openLog } from "./open-log.ts";
import { type OpenPolicy, openPolicy } from "./policy-proof.ts";
import { decodeBase64, ProofError, read } from "./proof-error.ts";
import { checkStatement, type Statement } from "./statement.ts";
import type { Restore } from "./succession.ts";
import { leafHash, rootFromProof } from "./tree.ts";
import { firstBundleType, receiptType } from "./type-names.ts";

export type VerifiedLeaf = { statement: Statement; index: number; disclosed: Disclosed };

/** What the root says of the cell at that time. Null where the place rests on the cell's own word. */
export type Place = { certified: { region: string | null; clearance: string | null } | null };

export type Verified = VerifiedLeaf &
  Place & {
    origin: string;
    logSize: number;
    /** The session's receipts before this one, where the bundle covers a whole session. */
    earlier: (VerifiedLeaf & Place)[];
    /** A null version is one that only the cell vouches for. */
    policies: { root: string; version: number | null }[];
    witnesses: { cell: string; atMs: number }[];
    /** A later restore from a backup that was older than this receipt. */
    lostIn?: Restore;
  };

export type Demands = Kept & { witnesses?: number | undefined };

/** Checks a bundle against keys that the caller already trusts. It needs no network, and throws a `ProofError`. */
export function verifyBundle(untrusted: unknown, trust: unknown, demands: Demands = {}): Verified {
  const first = (untrusted as { type?: unknown } | null)?.type === firstBundleType;
  const bare = { certificates: [], witnesses: [], successors: [], earlier: [], policies: [] };
  const bundle = first
    ? { ...read(firstBundleSchema, untrusted, "bundle"), ...bare }
    : read(bundleSchema, untrusted, "bundle");
  const log = openLog(bundle, trust);
  const policies = new Map(bundle.policies.map((policy) => [policy.root, openPolicy(sha256, policy, log)]));
  // Otherwise a bundle could be stripped down to the first form, and escape its seal.
  if (first && bundle.statement.includes('"policyRoot":'))
    throw new ProofError("The bundle's type is older than its receipt.");
  const earlier = bundle.earlier.map((entry) => checkEntry(entry, log, policies, {}));
  const last = checkEntry(bundle, log, policies, demands);
  const closesCouncil = "council" in last.statement.predicate && last.statement.predicate.council?.members;
  if (earlier.length > 0 || closesCouncil) {
    const links = [...earlier, last].map(({ statement, ...link }) => {
      if (statement.predicateType !== receiptType)
        throw new ProofError("A session's chain holds something that is no receipt.");
      return { ...link, turn: statement.predicate };
    });
    (closesCouncil ? checkCouncil : checkChain)(links);
  }
  // Last, so that a change is named by the check that it breaks, where there is one.
  if ("seal" in bundle) checkSeal(bundle, log);
  const { origin, size: logSize, witnesses } = log;
  if (witnesses.length < (demands.witnesses ?? 0))
    throw new ProofError(
      `The checkpoint has ${witnesses.length} trusted cosignatures, and ${demands.witnesses} are required.`,
    );
  const leafOf = ({ statement, index, disclosed }: VerifiedLeaf): VerifiedLeaf & Place => ({
    statement,
    index,
    disclosed,
    certified: certifiedPlace(statement, log),
  });
  const lostIn = log.laterRestores.find(({ size }) => size <= last.index);
  return {
    ...leafOf(last),
    ...(lostIn && { lostIn }),
    origin,
    logSize,
    earlier: earlier.map(leafOf),
    policies: Array.from(policies.values(), ({ root, version }) => ({ root, version })),
    witnesses,
  };
}

function certifiedPlace({ predicate }: Statement, log: OpenLog): Place["certified"] {
  const standings =
    "decisions" in predicate ? predicate.decisions.flatMap((each) => (each.kind === "gate" ? [] : each.facts)) : [];
  const found = certificatesAt("atMs" in predicate ? predicate.atMs : predicate.startedAtMs, log).findLast((each) =>
    standings.every((standing) => certifies(each, standing)),
  );
  return found ? { region: found.region, clearance: found.clearance } : null;
}

function checkEntry(
  entry: Entry,
  log: OpenLog,
  policies: Map<string, OpenPolicy>,
  kept: Kept,
): VerifiedLeaf & { hash: string } {
  const leaf = { index: entry.index, hash: leafHash(sha256, utf8ToBytes(entry.statement)) };
  const proof = entry.proof.map((hash) => decodeBase64(hash, "a hash in the proof", 32));
  const reached = rootFromProof(sha256, leaf, log.size, proof);
  if (!reached || !equalBytes(reached, log.root))
    throw new ProofError("The statement is not in the signed log: it, its index or its proof was changed.");
  const statement = checkStatement(entry.statement, log, policies);
  const disclosed = checkDisclosure(statement, entry.disclosure, kept);
  if (statement.predicateType === receiptType && disclosed.input !== undefined) {
    const { earlierPolicies, policyRoot = "" } = statement.predicate;
    const policy = policies.get(earlierPolicies?.[0]?.root ?? policyRoot);
    if (policy) checkMarkings(statement.predicate, disclosed.input, policy);
  }
  return { statement, index: entry.index, hash: bytesToHex(leaf.hash), disclosed };
}

function checkSeal({ seal, ...rest }: VerificationBundle, { keys }: OpenLog): void {
  const signed = { payload: utf8ToBytes(canonical(rest)), signature: decodeBase64(seal, "the seal") };
  if (keys.some(({ until, publicKey }) => until === Infinity && isSignedAs("bundle", signed, verifierFor(publicKey))))
    return;
  throw new ProofError(
    "The bundle's seal is wrong: something was added, left out or reordered after the cell made it.",
  );
}
