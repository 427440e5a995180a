import type { Evidence, PolicyProof } from "../../../cells/proof/bundle.ts";
import { consistencyPath } from "../../../cells/proof/tree.ts";
import type { Log, LoggedAction } from "../log.ts";
import type { Database } from "../tables.ts";
import { type BundleWish, evidenceFor, type Found, findBundle } from "./bundles.ts";
import {
  type EvidenceKinds,
  type EvidenceRow,
  keepEvidence,
  keepIfNewer,
  readEvidence,
  replaceEvidence,
} from "./evidence.ts";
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
  /** False unless its version is the newest. `action` is logged in the same commit. */
  swapEvidence(row: EvidenceRow, action?: LoggedAction): Promise<boolean>;
  replaceEvidence(row: EvidenceRow, names: string[]): Promise<void>;
  /** As the log signed it, with no cosignatures. */
  latestCheckpoint(): Promise<string>;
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
    async swapEvidence(row, action): Promise<boolean> {
      if (!action) return keepIfNewer(db, row);
      let kept = false;
      await log.commit(db, async (transaction) => {
        kept = await keepIfNewer(transaction, row);
        return kept ? [log.actionLeaf(action)] : [];
      });
      return kept;
    },
    // Under the log's head, since two replicas that delete and insert the same rows could deadlock.
    replaceEvidence: (row, names) =>
      log.commit(db, (transaction) => replaceEvidence(transaction, row, names).then(() => [])),
    latestCheckpoint: async () =>
      (await db.selectFrom("log_head").select("checkpoint").executeTakeFirstOrThrow()).checkpoint,
    readEvidence: (kind, name) => readEvidence(db, kind, name),
  };
}
