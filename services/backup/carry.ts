import { erasureStore } from "../store/erase/erasure-store.ts";
import type { Person } from "../store/erase/subject.ts";
import { bury, standInFor } from "../store/erase/tombstones.ts";
import type { Leaf, Log } from "../store/log.ts";
import { keepEvidence } from "../store/proof/evidence.ts";
import { keepRecord } from "../store/records.ts";
import type { Database } from "../store/tables.ts";
import type { Later } from "./replaced.ts";

export type Carried = { revokedKeys: number; erasedPeople: number };

/** Does again what a restore must not undo. Revocations and erasures get their leaves in the new epoch. */
export async function carryForward(db: Database, log: Log, later: Later): Promise<Carried> {
  const revocations: Leaf[] = [];
  await log.commit(db, async (transaction) => {
    revocations.push(...(await revokeAgain(transaction, log, later)));
    for (const row of later.evidence) await keepEvidence(transaction, row);
    for (const { name, version, value } of later.records) await keepRecord(transaction, { name, version, value });
    for (const { counter, cell, end_ms, allowed, revision } of later.allowances) {
      await transaction
        .insertInto("allowances")
        .values({ counter, cell, end_ms, allowed, revision })
        .onConflict((conflict) =>
          conflict.columns(["counter", "cell"]).doUpdateSet({ allowed, revision }).where("revision", "<", revision),
        )
        .execute();
    }
    return revocations;
  });
  const [people, erasures] = [await erasedSince(db, later), erasureStore(db, log, "sqlite")];
  for (const person of people) {
    await erasures.shutOut(person);
    await erasures.erase(person);
  }
  // Also of people whom this backup lacks, since the next to be restored may have them.
  await bury(db, "principal", later.erasedPrincipals);
  return { revokedKeys: revocations.length, erasedPeople: new Set(people.map(({ user }) => user)).size };
}

/** A key that this backup lacks is kept too, without its holder. */
async function revokeAgain(db: Database, log: Log, { revokedKeys }: Later): Promise<Leaf[]> {
  const leaves: Leaf[] = [];
  for (const { id, hash, principal, created_at_ms, revoked_at_ms } of revokedKeys) {
    const known = await db.selectFrom("api_keys").select("revoked_at_ms").where("id", "=", id).executeTakeFirst();
    if (!known) await db.insertInto("api_keys").values({ id, hash, principal, created_at_ms, revoked_at_ms }).execute();
    else if (known.revoked_at_ms === null) {
      await db.updateTable("api_keys").set({ revoked_at_ms }).where("id", "=", id).execute();
      leaves.push(log.actionLeaf({ action: "key.revoke", name: `key/${id}`, sha256: hash }));
    }
  }
  return leaves;
}

/** The replaced store has only random ids of them, and the backup has their names. */
async function erasedSince(db: Database, { erasedPrincipals }: Later): Promise<Person[]> {
  const erased = new Set(erasedPrincipals);
  const principals = await db.selectFrom("principals").selectAll().execute();
  const named = principals.filter(({ id, user }) => erased.has(id) && user !== standInFor(id));
  const remaining = new Set(principals.filter(({ id }) => !erased.has(id)).map(({ user }) => user));
  const everywhere = new Set(named.map(({ user }) => user).filter((user) => !remaining.has(user)));
  return [
    ...Array.from(everywhere, (user) => ({ user })),
    ...named.filter(({ user }) => remaining.has(user)).map(({ user, workspace }) => ({ user, workspace })),
  ];
}
