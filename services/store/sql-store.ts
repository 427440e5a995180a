import { readAllowances, swapAllowances } from "./allowances.ts";
import { addKey, findKey, listKeys, mergeKeys, principalOf, revokeKey, revokeKeysOf } from "./keys.ts";
import { listLeaves } from "./leaves.ts";
import type { Leaf, Log } from "./log.ts";
import { keepRecord, readRecords } from "./records.ts";
import type { Store } from "./store.ts";
import type { Database } from "./tables.ts";
import { changeTurns, closeCrashedTurns, ownersOfOpenTurns, readOpenCharges } from "./turns.ts";
import { readSpending, readUsage } from "./usage.ts";

/** The store's operations as transactions. A change and the leaf that records it commit together. */
export function sqlStore(db: Database, log: Log): Store {
  /** Runs `work` while no other writer can, and returns its result. It may push leaves. */
  async function change<Result>(work: (transaction: Database, leaves: Leaf[]) => Promise<Result>): Promise<Result> {
    let result: Result | undefined;
    await log.commit(db, async (transaction) => {
      const leaves: Leaf[] = [];
      result = await work(transaction, leaves);
      return leaves;
    });
    return result as Result;
  }

  return {
    changeTurns: (owner, changes) => log.commit(db, (transaction) => changeTurns(transaction, owner, changes)),
    ownersOfOpenTurns: () => ownersOfOpenTurns(db),
    closeCrashedTurns: (owner) =>
      change(async (transaction, leaves) => leaves.push(...(await closeCrashedTurns(transaction, owner)))),
    recordAction: (action) => log.commit(db, async () => [log.actionLeaf(action)]),
    listLeaves: (query) => listLeaves(db, query),
    findLeaf: (id) => log.find(db, id),
    verifierKey: async () => log.verifierKey,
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
