import { randomBytes } from "node:crypto";
import type { Principal } from "../../cells/turn/turn.ts";
import type { Database } from "./tables.ts";

export const adminRoles = ["operator", "auditor"] as const;
export type AdminRole = (typeof adminRoles)[number];

/** A key with a `role` is for the admin API, and its `workspace` is the empty string. */
export type KeyRecord = {
  id: string;
  hash: string;
  user: string;
  workspace: string;
  agent: string | null;
  role: AdminRole | null;
  createdAtMs: number;
  expiresAtMs: number | null;
};

/** A key that another cell made is good while that cell renews its lease. `issuer` is its certificate's serial. */
export type KeyListing = KeyRecord & {
  revokedAtMs: number | null;
  issuer: string | null;
  leasedUntilMs: number | null;
};

export type KeyHolder = Pick<KeyListing, "agent" | "role" | "expiresAtMs" | "leasedUntilMs"> & {
  key: string;
  principal: Principal;
  /** What to show another cell, where the credential means nothing to it. */
  pass?(): string;
};

/** The id is random and not derived from the name, so deleting this row unlinks a person from their receipts. */
export async function principalOf(db: Database, workspace: string, user: string): Promise<Principal> {
  return db
    .insertInto("principals")
    .values({ id: randomBytes(12).toString("hex"), workspace, user })
    .onConflict((conflict) => conflict.columns(["workspace", "user"]).doUpdateSet({ user }))
    .returningAll()
    .executeTakeFirstOrThrow();
}

export async function addKey(db: Database, key: KeyRecord & Partial<KeyListing>): Promise<void> {
  const { id, hash, agent, role } = key;
  await db
    .insertInto("api_keys")
    .values({
      id,
      hash,
      agent,
      role,
      principal: (await principalOf(db, key.workspace, key.user)).id,
      created_at_ms: key.createdAtMs,
      expires_at_ms: key.expiresAtMs,
      revoked_at_ms: key.revokedAtMs ?? null,
      issuer: key.issuer ?? null,
      leased_until_ms: key.leasedUntilMs ?? null,
    })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Takes in what other cells signed. A key that is known can be revoked or leased for longer, and nothing else. */
export async function mergeKeys(db: Database, keys: KeyListing[]): Promise<void> {
  for (const key of keys) {
    // Adding a known key would bring back the name of a holder who has been erased.
    if ((await listKeys(db, key.id)).length === 0) await addKey(db, key);
    if (key.revokedAtMs !== null) await revokeKey(db, key.id, key.revokedAtMs);
    else {
      await db
        .updateTable("api_keys")
        .set({ leased_until_ms: key.leasedUntilMs })
        .where("id", "=", key.id)
        .where("hash", "=", key.hash)
        .where("leased_until_ms", "<", key.leasedUntilMs)
        .execute();
    }
  }
}

export async function findKey(db: Database, hash: string): Promise<KeyHolder | undefined> {
  const row = await db
    .selectFrom("api_keys")
    .innerJoin("principals", "principals.id", "api_keys.principal")
    .select(["api_keys.id as key", "principal", "user", "workspace", "agent", "role"])
    .select(["expires_at_ms as expiresAtMs", "leased_until_ms as leasedUntilMs"])
    .where("hash", "=", hash)
    .where("revoked_at_ms", "is", null)
    .executeTakeFirst();
  if (!row) return undefined;
  const { principal: id, user, workspace, ...holder } = row;
  return { ...holder, principal: { id, user, workspace } };
}

/** Returns the key's hash, if there is such a key. The first time of revocation stays. */
export async function revokeKey(db: Database, id: string, atMs = Date.now()): Promise<string | undefined> {
  const row = await db
    .updateTable("api_keys")
    .set(({ fn, val }) => ({ revoked_at_ms: fn.coalesce("revoked_at_ms", val(atMs)) }))
    .where("id", "=", id)
    .returning("hash")
    .executeTakeFirst();
  return row?.hash;
}

export async function revokeKeysOf(db: Database, issuers: string[]): Promise<void> {
  for (const issuer of issuers) {
    await db
      .updateTable("api_keys")
      .set({ revoked_at_ms: Date.now() })
      .where("issuer", "=", issuer)
      .where("revoked_at_ms", "is", null)
      .execute();
  }
}

export function listKeys(db: Database, id?: string): Promise<KeyListing[]> {
  return db
    .selectFrom("api_keys")
    .innerJoin("principals", "principals.id", "api_keys.principal")
    .select(["api_keys.id as id", "hash", "user", "workspace", "agent", "role", "issuer"])
    .select(["created_at_ms as createdAtMs", "expires_at_ms as expiresAtMs", "revoked_at_ms as revokedAtMs"])
    .select("leased_until_ms as leasedUntilMs")
    .$if(id !== undefined, (query) => query.where("api_keys.id", "=", id as string))
    .orderBy("created_at_ms")
    .orderBy("api_keys.id")
    .execute();
}
