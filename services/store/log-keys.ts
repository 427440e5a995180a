import type { KeyObject } from "node:crypto";
import { envelopeSchema, payloadOf } from "../../cells/fabric/signed.ts";
import { type Succession, successionSchema } from "../../cells/proof/succession.ts";
import type { Log } from "./log.ts";
import { readEvidence } from "./proof/evidence.ts";
import type { ProofStore } from "./proof/proof-store.ts";
import type { Database } from "./tables.ts";

/** `retired` has the oldest first. */
export type LogKeys = { current: string; retired: Succession[] };

export type LogKeyStore = Pick<ProofStore, "findLeaf"> & {
  verifierKey(): Promise<string>;
  logKeys(): Promise<LogKeys>;
  rotateLog(key: KeyObject): Promise<Succession>;
  /** How many processes have lately renewed a lease. Only PostgreSQL has any. */
  countReplicas(): Promise<number>;
};

const latelyMs = 60_000;

export function logKeyStore(db: Database, log: Log, proofs: Pick<ProofStore, "findLeaf">): LogKeyStore {
  return {
    verifierKey: () => log.follow(db),
    rotateLog: (key) => log.rotate(db, key),
    async logKeys(): Promise<LogKeys> {
      const known = log.verifierKey;
      const retired = (await readEvidence(db, "successor")).map(({ value }) =>
        payloadOf(envelopeSchema.parse(value), successionSchema),
      );
      return { current: retired.at(-1)?.to ?? known, retired };
    },
    /** A bundle is sealed by the current key, and another process may have rotated it. */
    async findLeaf(id, wish): ReturnType<ProofStore["findLeaf"]> {
      for (;;) {
        const sealedBy = log.verifierKey;
        const found = await proofs.findLeaf(id, wish);
        if ((await log.follow(db)) === sealedBy) return found;
      }
    },
    async countReplicas(): Promise<number> {
      const living = db.selectFrom("leases").select("owner").where("lost_at_ms", "is", null);
      return (await living.where("renewed_at_ms", ">", Date.now() - latelyMs).execute()).length;
    },
  };
}
