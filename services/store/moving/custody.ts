import { type Kysely, sql } from "kysely";
import { type Custody, fenced } from "../../../cells/workspace/custody.ts";
import { type ColumnTypes, primary, required } from "../columns.ts";
import type { Database } from "../tables.ts";

export type CustodyTables = { custody: Custody };

/** Every change to a workspace's content touches one of these. Each says how to find the workspace of its ROW. */
const fencedTables = {
  sessions: "ROW.workspace",
  messages: "(select workspace from sessions where id = ROW.session)",
  decisions: "ROW.workspace",
  notes: "(select workspace from principals where id = ROW.principal)",
  documents: "ROW.workspace",
  knowledge: "ROW.workspace",
  changes: "ROW.workspace",
  council_definitions: "ROW.workspace",
};

/** For sweeps, which must pass over what they cannot change. */
export const notMoving = sql<boolean>`workspace not in (select workspace from custody where state <> 'here')`;

/** Triggers are the fence, so that it holds for a request under way, and for a replica that has missed the policy. */
export async function keepCustody(db: Kysely<unknown>, { text, dialect }: ColumnTypes): Promise<void> {
  await db.schema
    .createTable("custody")
    .addColumn("workspace", text, primary)
    .addColumn("state", text, required)
    .addColumn("peer", text, required)
    .addColumn("move", text, required)
    .addColumn("moves", "integer", required)
    .execute();
  for (const [table, workspace] of Object.entries(fencedTables)) {
    const moving = (row: string): string =>
      `exists (select 1 from custody where state <> 'here' and custody.workspace = ${workspace.replace("ROW", row)})`;
    const statements =
      dialect === "sqlite"
        ? ["insert", "update", "delete"].map(
            (change) => `
              create trigger ${table}_fence_${change} before ${change} on ${table}
              when ${moving(change === "delete" ? "old" : "new")} begin select raise(abort, '${fenced}'); end`,
          )
        : [
            `create or replace function ${table}_fence() returns trigger language plpgsql as $$
              declare changed ${table} := coalesce(new, old);
              begin if ${moving("changed")} then raise '${fenced}'; end if; return changed; end $$`,
            `create trigger fence before insert or update or delete on ${table}
              for each row execute function ${table}_fence()`,
          ];
    for (const statement of statements) await sql.raw(statement).execute(db);
  }
}

/** On PostgreSQL, waits out the transactions that passed the fence before it closed. One lock at a time cannot deadlock. */
export async function awaitWriters(db: Database): Promise<void> {
  for (const table of Object.keys(fencedTables))
    await db.transaction().execute((each) => sql`lock table ${sql.table(table)} in share mode`.execute(each));
}

/** False unless the row is still `before`. */
export async function swapCustody(db: Database, before: Custody | undefined, after: Custody): Promise<boolean> {
  const change = before
    ? db
        .updateTable("custody")
        .set(after)
        .where((is) => is.and(before))
        .returning("state")
    : db
        .insertInto("custody")
        .values(after)
        .onConflict((conflict) => conflict.doNothing())
        .returning("state");
  return (await change.execute()).length > 0;
}

export const overtaken = (): Error => new Error("Another `cloister workspace move` has taken over.");

/** A transaction of the move itself. It lifts the fence for its own writes only, and fails once another attempt has begun. */
export function behindFence<Result>(
  db: Database,
  custody: Custody,
  work: (transaction: Database) => Promise<Result>,
): Promise<Result> {
  const lifted: Custody = { ...custody, state: "here" };
  return db.transaction().execute(async (transaction) => {
    if (!(await swapCustody(transaction, custody, lifted))) throw overtaken();
    const result = await work(transaction);
    await swapCustody(transaction, lifted, custody);
    return result;
  });
}
