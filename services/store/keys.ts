import { randomBytes } from "node:crypto";
import type { Principal } from "../../cells/turn/turn.ts";
import type { Database } from "./tables.ts";

export type KeyRecord = {
  id: string;
  hash: string;
  user: string;
  workspace: string;
  agent: string | null;
  expiresAtMs: number | null;
};

export type KeyHolder = { key: string; principal: Principal; agent: string | null; expiresAtMs: number | null };

export type KeyListing = Omit<KeyRecord, "hash"> & { createdAtMs: number; revokedAtMs: number | null };

/** The id is random and not derived from the name, so deleting this row unlinks a person from their receipts. */
export async function principalOf(db: Database, workspace: string, user: string): Promise<Principal> {
  return db
    .insertInto("principals")
    .values({ id: randomBytes(12).toString("hex"), workspace, user })
    .onConflict((conflict) => conflict.columns(["workspace", "user"]).doUpdateSet({ user }))
    .returningAll()
    .executeTakeFirstOrThrow();
}

export async function addKey(
  db: Database,
  { id, hash, user, workspace, agent, expiresAtMs }: KeyRecord,
): Promise<void> {
  const principal = (await principalOf(db, workspace, user)).id;
  const row = { id, hash, principal, agent, created_at_ms: Date.now(), expires_at_ms: expiresAtMs };
  await db.insertInto("api_keys").values(row).execute();
}

export async function findKey(db: Database, hash: string): Promise<KeyHolder | undefined> {
  const row = await db
    .selectFrom("api_keys")
    .innerJoin("principals", "principals.id", "api_keys.principal")
    .select(["api_keys.id as key", "principal", "user", "workspace", "agent", "expires_at_ms as expiresAtMs"])
    .where("hash", "=", hash)
    .where("revoked_at_ms", "is", null)
    .executeTakeFirst();
  if (!row) return undefined;
  const { key, principal: id, user, workspace, agent, expiresAtMs } = row;
  return { key, principal: { id, user, workspace }, agent, expiresAtMs };
}

/** Returns the key's hash, if there is such a key. The first time of revocation stays. */
export async function revokeKey(db: Database, id: string): Promise<string | undefined> {
  const row = await db
    .updateTable("api_keys")
    .set(({ fn, val }) => ({ revoked_at_ms: fn.coalesce("revoked_at_ms", val(Date.now())) }))
    .where("id", "=", id)
    .returning("hash")
    .executeTakeFirst();
  return row?.hash;
}

export function listKeys(db: Database): Promise<KeyListing[]> {
  return db
    .selectFrom("api_keys")
    .innerJoin("principals", "principals.id", "api_keys.principal")
    .select(["api_keys.id as id", "user", "workspace", "agent"])
    .select(["created_at_ms as createdAtMs", "expires_at_ms as expiresAtMs", "revoked_at_ms as revokedAtMs"])
    .orderBy("created_at_ms")
    .execute();
}
