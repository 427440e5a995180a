import { addKey, findKey, listKeys, principalOf, revokeKey } from "./keys.ts";
import type { Log } from "./log.ts";
import type { Store } from "./store.ts";
import type { Database } from "./tables.ts";
import { changeTurns, closeCrashedTurns, ownersOfOpenTurns } from "./turns.ts";
import { readSpending, readUsage } from "./usage.ts";

/** The store's operations as transactions. A change and the leaf that records it commit together. */
export function sqlStore(db: Database, log: Log): Store {
  return {
    changeTurns: (owner, changes) => log.commit(db, (transaction) => changeTurns(transaction, owner, changes)),
    ownersOfOpenTurns: () => ownersOfOpenTurns(db),
    async closeCrashedTurns(owner): Promise<number> {
      let count = 0;
      await log.commit(db, async (transaction) => {
        const leaves = await closeCrashedTurns(transaction, owner);
        count = leaves.length;
        return leaves;
      });
      return count;
    },
    recordPolicy: (digest) => log.commit(db, async () => [log.actionLeaf("policy.load", "policy", digest)]),
    findLeaf: (id) => log.find(db, id),
    verifierKey: async () => log.verifierKey,
    principalOf: (workspace, user) => principalOf(db, workspace, user),
    addKey: (key) =>
      log.commit(db, async (transaction) => {
        await addKey(transaction, key);
        return [log.actionLeaf("key.create", `key/${key.id}`, key.hash)];
      }),
    findKey: (hash) => findKey(db, hash),
    async revokeKey(id): Promise<boolean> {
      let hash: string | undefined;
      await log.commit(db, async (transaction) => {
        hash = await revokeKey(transaction, id);
        return hash ? [log.actionLeaf("key.revoke", `key/${id}`, hash)] : [];
      });
      return hash !== undefined;
    },
    listKeys: () => listKeys(db),
    readUsage: (query) => readUsage(db, query),
    readSpending: (day) => readSpending(db, day),
    close: () => db.destroy(),
  };
}
