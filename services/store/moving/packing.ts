import { sql } from "kysely";
import type { SessionState } from "../../../cells/session/state.ts";
import { migrations } from "../migrations.ts";
import type { Database } from "../tables.ts";
import { cargo, cargoOf, keyOf } from "./cargo.ts";

const maxPageRows = 1000;
const maxPageChars = 2 ** 20;

/** As JSON can hold it, and the same from both stores. `principal` is the user's name. */
export type Row = Record<string, string | number | null>;

/** `limit` follows the size of the rows so far, so that large ones are not measured again and again. */
export type Cursor = { after: (string | number)[]; limit: number };

export type Page = { rows: Row[]; next?: Cursor | undefined };

/** `schema` names the store's migrations, and `passageIds` are the lowest and the highest. */
export type Inventory = {
  schema: string;
  rows: Record<string, number>;
  labels: string[];
  passageIds: [number, number];
};

export const schemaName = (): string => Object.keys(migrations).join();

export async function inventoryOf(db: Database, workspace: string): Promise<Inventory> {
  const [rows, labels] = [{} as Inventory["rows"], new Set<string | null>()];
  for (const [table, { of, sent = of, label }] of cargo) {
    const own = sql`from ${sql.table(table)} where ${sent(workspace)}`;
    rows[table] = (await sql<{ n: number }>`select count(*) as n ${own}`.execute(db)).rows[0]?.n ?? 0;
    if (label === "column")
      for (const row of (await sql<Row>`select distinct label ${own}`.execute(db)).rows)
        labels.add(row.label as string);
    for (let page: Page | undefined; label === "record" && (!page || page.next); ) {
      page = await readPage(db, workspace, table, page?.next);
      for (const { record } of page.rows) labels.add(JSON.parse(record as string).label);
    }
  }
  const { rows: ends } = await sql<{ low: number | null; high: number | null }>`
    select min("first") as low, max("first" + passages) as high
    from document_forms where ${cargoOf("document_forms").of(workspace)}`.execute(db);
  const passageIds: [number, number] = [ends[0]?.low ?? 0, ends[0]?.high ?? 0];
  return { schema: schemaName(), rows, labels: [...labels].filter((label) => label !== null), passageIds };
}

/** About a megabyte, or one row if that is more. */
export async function readPage(db: Database, workspace: string, table: string, cursor?: Cursor): Promise<Page> {
  const how = cargoOf(table);
  const { key, of, sent = of, long = [], binary = [] } = how;
  const after = cursor ? sql`and (${keyOf(how)}) > (${sql.join(cursor.after)})` : sql``;
  const rest = sql`from ${sql.table(table)} where ${sent(workspace)} ${after} order by ${keyOf(how)}`;
  let limit = Math.min(cursor?.limit ?? 16, maxPageRows);
  if (long.length > 0) {
    const chars = sql.raw(long.map((column) => `length(cast("${column}" as text))`).join(" + "));
    const sizes = (await sql<{ chars: number }>`select ${chars} as chars ${rest} limit ${limit}`.execute(db)).rows;
    let [fitting, sum] = [0, 0];
    for (const row of sizes) {
      sum += row.chars;
      if (sum <= maxPageChars) fitting++;
    }
    if (fitting < sizes.length) limit = Math.max(1, fitting);
  }
  const { rows } = await sql<Row>`select * ${rest} limit ${limit}`.execute(db);
  const last = rows[limit - 1];
  const next = last && { after: key.map((column) => last[column] as string | number), limit: 2 * limit };
  for (const row of rows as Record<string, unknown>[]) {
    for (const column of binary) row[column] &&= (row[column] as Buffer).toString("base64");
    // PostgreSQL's driver parses JSONB.
    if (typeof row.parts === "object") row.parts = JSON.stringify(row.parts);
  }
  await namePrincipals(db, rows);
  if (table === "sessions") for (const row of rows) await closeChain(db, row);
  return { rows, next };
}

async function namePrincipals(db: Database, rows: Row[]): Promise<void> {
  if (!rows[0]?.principal) return;
  const ids = [...new Set(rows.map(({ principal }) => principal as string))];
  const known = await db.selectFrom("principals").select(["id", "user"]).where("id", "in", ids).execute();
  const names = new Map(known.map(({ id, user }) => [id, user]));
  for (const row of rows) row.principal = names.get(row.principal as string) ?? null;
}

/** The new home cannot look up the hash of a receipt in this log, and its first will name it. */
async function closeChain(db: Database, row: Row): Promise<void> {
  const state: SessionState = JSON.parse(row.state as string);
  const { receipt } = state.chain;
  const leaf = receipt && (await db.selectFrom("leaves").select("hash").where("id", "=", receipt).executeTakeFirst());
  if (!leaf) return;
  const chain = { receipt: null, previous: { id: receipt, hash: leaf.hash.toString("hex") } };
  row.state = JSON.stringify({ ...state, chain });
}
