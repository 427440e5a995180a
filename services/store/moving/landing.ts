import { type Kysely, sql } from "kysely";
import { inChunks } from "../chunks.ts";
import { type Indexed, textIndexes } from "../documents/text-index.ts";
import { principalOf } from "../keys.ts";
import type { Database, Dialect, Tables } from "../tables.ts";
import { cargoOf, keyOf } from "./cargo.ts";
import type { Row } from "./packing.ts";

/** `shift` is added to each passage's id. */
export type Load = { table: string; rows: Row[]; shift: number };

/** In a transaction. */
export async function land(db: Database, dialect: Dialect, workspace: string, load: Load): Promise<void> {
  const { table, shift } = load;
  const rows: Record<string, unknown>[] = load.rows;
  const how = cargoOf(table);
  if (rows.length === 0) return;
  if (table === "allowances") return mergeAllowances(db, rows as Tables["allowances"][]);
  for (const row of rows) {
    for (const column of how.binary ?? []) row[column] &&= Buffer.from(row[column] as string, "base64");
    for (const column of how.passageIds ?? []) row[column] = (row[column] as number) + shift;
    if (table === "passage_vectors") row.serial = row.id;
  }
  await takePrincipals(db, workspace, load);
  const untyped = db as unknown as Kysely<Record<string, Record<string, unknown>>>;
  await inChunks(rows, (chunk) => untyped.insertInto(table).values(chunk).execute());
  if (table === "passages") await textIndexes[dialect].add(db, rows as Indexed[]);

  const [first, last] = [rows[0], rows.at(-1)].map((row) => sql.join(how.key.map((column) => row?.[column])));
  const landed = await sql<{ n: number }>`
    select count(*) as n from ${sql.table(table)}
    where ${how.of(workspace)} and (${keyOf(how)}) >= (${first}) and (${keyOf(how)}) <= (${last})`.execute(db);
  if (landed.rows[0]?.n !== rows.length) throw new Error(`The old home sent ${table} that are not of ${workspace}.`);
}

async function takePrincipals(db: Database, workspace: string, { table, rows }: Load): Promise<void> {
  const ids = new Map<unknown, string>();
  for (const row of rows.filter(({ principal }) => principal !== undefined)) {
    const principal = ids.get(row.principal) ?? (await principalOf(db, workspace, row.principal as string)).id;
    ids.set(row.principal, principal);
    row.principal = principal;
    if (table === "decisions" || table === "changes")
      row.record = JSON.stringify({ ...JSON.parse(row.record as string), principal });
  }
}

/** Where both cells know a counter, the greater allowance stands, so that nothing is spent twice. */
function mergeAllowances(db: Database, rows: Tables["allowances"][]): Promise<void> {
  return inChunks(rows, (chunk) =>
    db
      .insertInto("allowances")
      .values(chunk)
      .onConflict((conflict) =>
        conflict
          .columns(["counter", "cell"])
          .doUpdateSet(({ ref }) => ({ allowed: ref("excluded.allowed") }))
          .whereRef("allowances.allowed", "<", "excluded.allowed"),
      )
      .execute(),
  );
}
