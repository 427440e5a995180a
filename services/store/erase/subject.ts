import { type RawBuilder, sql } from "kysely";
import type { Principal } from "../../../cells/turn/turn.ts";
import type { Database } from "../tables.ts";

/** Without `workspace`, in all of them. */
export type Person = { user: string; workspace?: string | undefined };

/** `ids` are those of `principals`, and one that matches nothing, since SQL has no empty list. */
export type Subject = Person & { principals: Principal[]; ids: string[] };

export type Holdings = Record<"sessions" | "notes" | "documents" | "keys" | "receipts", number> & {
  workspaces: string[];
};

/** A condition on a table that has the column `workspace`. */
export function within({ workspace }: Person): RawBuilder<boolean> {
  return workspace === undefined ? sql`1 = 1` : sql`workspace = ${workspace}`;
}

export async function subjectOf(db: Database, person: Person): Promise<Subject> {
  const named = db.selectFrom("principals").selectAll().where("user", "=", person.user);
  const principals = await named.where(within(person)).orderBy("workspace").execute();
  return { ...person, principals, ids: ["", ...principals.map(({ id }) => id)] };
}

export async function holdingsOf(db: Database, person: Person): Promise<Holdings> {
  const { principals, ids } = await subjectOf(db, person);
  const count = async (table: string, which = sql`principal in (${sql.join(ids)})`): Promise<number> => {
    const { rows } = await sql<{ n: number }>`select count(*) as n from ${sql.table(table)} where ${which}`.execute(db);
    return rows[0]?.n ?? 0;
  };
  return {
    workspaces: principals.map(({ workspace }) => workspace),
    sessions: await count("sessions"),
    notes: await count("notes"),
    documents: await count("documents", sql`uploader = ${person.user} and ${within(person)}`),
    keys: await count("api_keys"),
    receipts: await count("leaves"),
  };
}
