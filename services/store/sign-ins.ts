import type { Kysely } from "kysely";
import type { Principal } from "../../cells/turn/turn.ts";
import { type ColumnTypes, primary, required } from "./columns.ts";
import { type AdminRole, principalOf } from "./keys.ts";
import type { Database } from "./tables.ts";

const maxPerUser = 100;

/** Whom a link or a cookie stands for. With `keyHash`, it can do what that key can and no more. */
export type SignIn = { user: string; role: AdminRole | null; groups: string[]; keyHash: string | null };

type Kind = "link" | "browser";

export type SignInTables = {
  sign_ins: {
    hash: string;
    kind: Kind;
    user: string;
    role: AdminRole | null;
    groups: string;
    key_hash: string | null;
    expires_at_ms: number;
  };
};

export type SignInStore = {
  /** Drops those that have expired, and a person's oldest beyond a hundred. */
  addSignIn(kind: Kind, hash: string, signIn: SignIn, expiresAtMs: number): Promise<void>;
  findSignIn(hash: string): Promise<SignIn | undefined>;
  /** Deletes it. Of two callers, only one gets it. */
  takeSignIn(kind: Kind, hash: string): Promise<SignIn | undefined>;
  /** Returns how many there were. */
  endSignIns(user: string): Promise<number>;
  /** As `principalOf`, but it writes only the first time. */
  knownPrincipal(workspace: string, user: string): Promise<Principal>;
};

export async function keepSignIns({ schema }: Kysely<unknown>, { text }: ColumnTypes): Promise<void> {
  await schema
    .createTable("sign_ins")
    .addColumn("hash", text, primary)
    .addColumn("kind", text, required)
    .addColumn("user", text, required)
    .addColumn("role", text)
    .addColumn("groups", text, required)
    .addColumn("key_hash", text)
    .addColumn("expires_at_ms", "bigint", required)
    .execute();
  await schema.createIndex("sign_ins_user").on("sign_ins").column("user").execute();
}

export async function endSignIns(db: Database, user: string): Promise<number> {
  return (await db.deleteFrom("sign_ins").where("user", "=", user).returning("hash").execute()).length;
}

function unlessExpired(row: SignInTables["sign_ins"] | undefined): SignIn | undefined {
  if (!row || row.expires_at_ms <= Date.now()) return undefined;
  return { user: row.user, role: row.role, groups: JSON.parse(row.groups), keyHash: row.key_hash };
}

export function signInStore(db: Database): SignInStore {
  return {
    async addSignIn(kind, hash, { user, role, groups, keyHash }, expiresAtMs): Promise<void> {
      const theirs = db.selectFrom("sign_ins").select("hash").where("user", "=", user).where("kind", "=", kind);
      const oldest = theirs
        .orderBy("expires_at_ms", "desc")
        .limit(maxPerUser)
        .offset(maxPerUser - 1);
      await db
        .deleteFrom("sign_ins")
        .where((where) => where.or([where("expires_at_ms", "<=", Date.now()), where("hash", "in", oldest)]))
        .execute();
      await db
        .insertInto("sign_ins")
        .values({
          hash,
          kind,
          user,
          role,
          groups: JSON.stringify(groups),
          key_hash: keyHash,
          expires_at_ms: expiresAtMs,
        })
        .execute();
    },
    async findSignIn(hash): Promise<SignIn | undefined> {
      const found = db.selectFrom("sign_ins").selectAll().where("hash", "=", hash).where("kind", "=", "browser");
      return unlessExpired(await found.executeTakeFirst());
    },
    async takeSignIn(kind, hash): Promise<SignIn | undefined> {
      const taken = db.deleteFrom("sign_ins").where("hash", "=", hash).where("kind", "=", kind);
      return unlessExpired(await taken.returningAll().executeTakeFirst());
    },
    endSignIns: (user) => endSignIns(db, user),
    async knownPrincipal(workspace, user): Promise<Principal> {
      const known = db.selectFrom("principals").selectAll().where("workspace", "=", workspace).where("user", "=", user);
      return (await known.executeTakeFirst()) ?? principalOf(db, workspace, user);
    },
  };
}
