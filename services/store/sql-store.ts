import { readAllowances, swapAllowances } from "./allowances.ts";
import { changeStore } from "./changes/change-store.ts";
import { councilStore } from "./councils.ts";
import { documentStore } from "./documents/document-store.ts";
import { erasureStore } from "./erase/erasure-store.ts";
import { LateTurns } from "./erase/tombstones.ts";
import { instructionStore } from "./instructions.ts";
import { addKey, findKey, listKeys, mergeKeys, principalOf, revokeKey, revokeKeysOf } from "./keys.ts";
import { knowledgeStore } from "./knowledge/knowledge-store.ts";
import { endLease, lapsedOwners, lostOwners, markLost, renewLease, type Sweep, withoutLease } from "./leases.ts";
import { leafSpan, listLeaves } from "./leaves.ts";
import type { Leaf, Log } from "./log.ts";
import { logKeyStore } from "./log-keys.ts";
import { movingStore } from "./moving/moving-store.ts";
import { proofStore } from "./proof/proof-store.ts";
import { keepRecord, readRecords } from "./records.ts";
import { sessionStore } from "./sessions/session-store.ts";
import { signInStore } from "./sign-ins.ts";
import { stepStore } from "./steps.ts";
import type { Store } from "./store.ts";
import type { Database, Dialect } from "./tables.ts";
import { toolPinStore } from "./tool-pins.ts";
import {
  changeTurns,
  closeCrashedTurns,
  ownersOfOpenTurns,
  readOpenCharges,
  type TurnChanges,
  withoutReceipted,
} from "./turns.ts";
import { readSpending, readUsage } from "./usage.ts";

/** The store's operations as transactions. A change and the leaf that records it commit together. */
export function sqlStore(db: Database, log: Log, dialect: Dialect = "sqlite"): Store {
  const [proofs, late] = [proofStore(db, log), new LateTurns()];

  /** Runs `work` while no other writer can, and returns its result. It may push leaves. */
  async function change<Result>(
    work: (transaction: Database, leaves: Leaf[], erasures: number) => Promise<Result>,
  ): Promise<Result> {
    let result: Result | undefined;
    await log.commit(db, async (transaction, { erasures }) => {
      const leaves: Leaf[] = [];
      result = await work(transaction, leaves, erasures);
      return leaves;
    });
    return result as Result;
  }

  function changeTurnsOnce(owner: string, changes: TurnChanges): Promise<string[]> {
    return change(async (transaction, leaves, erasures) => {
      const { rest, overtaken } = await withoutReceipted(transaction, await late.scrub(transaction, erasures, changes));
      leaves.push(...(await changeTurns(transaction, owner, rest)));
      return overtaken;
    });
  }

  return {
    ...documentStore(db, dialect),
    ...changeStore(db, log),
    ...knowledgeStore(db, log),
    ...toolPinStore(db, log),
    ...sessionStore(db),
    ...councilStore(db, log),
    ...stepStore(db, log),
    ...signInStore(db),
    ...instructionStore(db, log),
    ...proofs,
    ...logKeyStore(db, log, proofs),
    ...erasureStore(db, log, dialect),
    ...movingStore(db, log, dialect),
    withoutLease: (owners) => withoutLease(db, owners),
    async changeTurns(owner, changes): Promise<string[]> {
      if (dialect === "postgres") return changeTurnsOnce(owner, changes);
      // A file lock never takes a live owner for dead, so a second receipt is too rare to look for beforehand.
      try {
        await log.commit(db, async (transaction, { erasures }) =>
          changeTurns(transaction, owner, await late.scrub(transaction, erasures, changes)),
        );
        return [];
      } catch (error) {
        if ((error as { code?: string }).code !== "SQLITE_CONSTRAINT_UNIQUE") throw error;
        return changeTurnsOnce(owner, changes);
      }
    },
    renewLease: (owner) => renewLease(db, dialect, owner),
    endLease: (owner) => endLease(db, owner),
    async closeLapsedOwners(witness): Promise<Sweep> {
      const sweep = { closed: [] as string[], turns: 0 };
      if ((await lapsedOwners(db, witness)).length > 0) {
        await change(async (transaction, leaves) => {
          // Some may have come back during the wait for the log's head.
          sweep.closed = await lapsedOwners(transaction, witness);
          for (const owner of sweep.closed) sweep.turns = leaves.push(...(await closeCrashedTurns(transaction, owner)));
          await markLost(transaction, dialect, sweep.closed);
        });
      }
      return { ...sweep, lost: await lostOwners(db) };
    },
    ownersOfOpenTurns: () => ownersOfOpenTurns(db),
    closeCrashedTurns: (owner) =>
      change(async (transaction, leaves) => leaves.push(...(await closeCrashedTurns(transaction, owner)))),
    recordAction: (action) => log.commit(db, async () => [log.actionLeaf(action)]),
    listLeaves: (query) => listLeaves(db, query),
    leafSpan: (period) => leafSpan(db, period),
    hashesOf: (path) => log.hashesOf(db, path),
    principalOf: (workspace, user) => principalOf(db, workspace, user),
    addKey: (key, by) =>
      log.commit(db, async (transaction) => {
        await addKey(transaction, key);
        return [log.actionLeaf({ action: "key.create", name: `key/${key.id}`, sha256: key.hash, by })];
      }),
    findKey: (hash) => findKey(db, hash),
    revokeKey: (id, by) =>
      change(async (transaction, leaves) => {
        const sha256 = await revokeKey(transaction, id);
        if (sha256) leaves.push(log.actionLeaf({ action: "key.revoke", name: `key/${id}`, sha256, by }));
        return sha256 !== undefined;
      }),
    listKeys: (id) => listKeys(db, id),
    mergeKeys: (keys) => change((transaction) => mergeKeys(transaction, keys)),
    revokeKeysOf: (issuers) => change((transaction) => revokeKeysOf(transaction, issuers)),
    keepRecord: (record) => keepRecord(db, record),
    readRecords: () => readRecords(db),
    readAllowances: (counter) => readAllowances(db, counter),
    swapAllowances: (swap) => change((transaction) => swapAllowances(transaction, swap)),
    readLedger: (day) =>
      change(async (transaction) => ({
        spending: await readSpending(transaction, day),
        open: await readOpenCharges(transaction),
      })),
    readUsage: (query) => readUsage(db, query),
    readSpending: (day) => readSpending(db, day),
    close: () => db.destroy(),
  };
}
