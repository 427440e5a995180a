import type { Evidence, PolicyProof } from "../../../cells/proof/bundle.ts";
import { consistencyPath } from "../../../cells/proof/tree.ts";
import type { Log } from "../log.ts";
import type { Database } from "../tables.ts";
import { type BundleWish, evidenceFor, type Found, findBundle } from "./bundles.ts";
import { type EvidenceKinds, type EvidenceRow, keepEvidence, readEvidence } from "./evidence.ts";
import { PolicyProofs } from "./policy-proofs.ts";

export type ProofStore = {
  findLeaf(id: string, wish?: Omit<BundleWish, "id">): Promise<Found | undefined>;
  /** What vouches for the log up to and with this position. */
  evidenceFor(position: number): Promise<Evidence & { size: number }>;
  /** Every part of a policy, for an auditor. */
  wholePolicy(root: string): Promise<PolicyProof | undefined>;
  /** The RFC 9162 proof, in base64, between two sizes. The log must have reached `to`. */
  consistencyProof(from: number, to: number): Promise<string[]>;
  keepEvidence(row: EvidenceRow): Promise<void>;
  readEvidence<Kind extends keyof EvidenceKinds>(kind: Kind, name?: string): Promise<EvidenceRow<Kind>[]>;
};

export function proofStore(db: Database, log: Log): ProofStore {
  const policies = new PolicyProofs();
  return {
    findLeaf: (id, wish) => findBundle(db, log, policies, { ...wish, id }),
    evidenceFor: (position) => evidenceFor(db, position),
    wholePolicy: (root) => policies.prove(db, root),
    consistencyProof: (from, to) => log.hashesOf(db, consistencyPath(from, to)),
    keepEvidence: (row) => keepEvidence(db, row),
    readEvidence: (kind, name) => readEvidence(db, kind, name),
  };
}
