import Sqlite from "better-sqlite3";
import { Kysely, PostgresDialect, SqliteDialect, sql } from "kysely";
import { indexTable } from "../store/documents/schema.ts";
import { treatments } from "../store/erase/treatments.ts";
import { migrations } from "../store/migrations.ts";
import { moving } from "../store/move.ts";
import type { PostgresPlace } from "../store/postgres-place.ts";
import { postgresPool } from "../store/postgres-pool.ts";
import { sealTable } from "../store/seal.ts";
import type { Database, Tables } from "../store/tables.ts";

export type Place = { file: string } | PostgresPlace;

export type Row = Record<string, unknown>;

/** A store as it was at one moment. It is read as it is, and never migrated. */
export type Snapshot = {
  db: Database;
  migrations: string[];
  head: Tables["log_head"];
  /** Not the search index, which follows from the rest. */
  tables: string[];
  /** None of a table that it lacks. */
  rowsOf<Name extends string>(table: Name): AsyncIterable<Name extends keyof Tables ? Tables[Name] : Row>;
  close(): Promise<void>;
};

export const ownTables = Object.keys(treatments);

export const nameOf = (place: Place): string => ("file" in place ? place.file : `the store in ${place.variable}`);

export const isNewer = (applied: string[]): boolean => applied.some((name) => !Object.hasOwn(migrations, name));

export const overSqlite = (database: Sqlite.Database): Database =>
  new Kysely({ dialect: new SqliteDialect({ database }) });

export function connect(place: Place): Database {
  if ("file" in place) return overSqlite(new Sqlite(place.file, { timeout: 10_000, fileMustExist: true }));
  return new Kysely({ dialect: new PostgresDialect({ pool: postgresPool(place.url, moving) }) });
}

export async function tablesIn(db: Database, place: Place): Promise<string[]> {
  const listed =
    "file" in place
      ? sql<{ name: string }>`select name from sqlite_master where type = 'table'`
      : sql<{ name: string }>`select tablename as name from pg_tables where schemaname = current_schema()`;
  return (await listed.execute(db)).rows.map(({ name }) => name).sort();
}

/** Writers go on meanwhile. Undefined where there is no log. */
export async function openSnapshot(place: Place): Promise<Snapshot | undefined> {
  const pool = connect(place);
  let end: (() => Promise<unknown>) | undefined;
  const close = async (): Promise<void> => {
    await end?.().catch(() => {});
    await pool.destroy();
  };
  try {
    const begin = pool.startTransaction();
    const db = await ("file" in place ? begin : begin.setIsolationLevel("repeatable read")).execute();
    end = (): Promise<unknown> => db.rollback().execute();
    const all = await tablesIn(db, place);
    const head = all.includes("log_head") && (await db.selectFrom("log_head").selectAll().executeTakeFirst());
    if (!head) return void (await close());
    const { rows } = await sql<{ name: string }>`select name from kysely_migration`.execute(db);
    const applied = rows.map(({ name }) => name).sort();
    // A schema may have somebody else's tables too, and those of a newer Cloister cannot be told from them.
    const tables = all
      .filter((name) => ownTables.includes(name) || isNewer(applied))
      .filter((name) => name !== sealTable && !name.startsWith(indexTable) && !/^(sqlite|kysely)_/.test(name))
      // Last, since its rows close other tables to writes.
      .sort((one, other) => Number(one === "custody") - Number(other === "custody"));
    const read = "file" in place ? iterated : fetched;
    const rowsOf = (table: string): AsyncIterable<Row> | Row[] => (tables.includes(table) ? read(db, table) : []);
    return { db, migrations: applied, head, tables, rowsOf: rowsOf as Snapshot["rowsOf"], close };
  } catch (error) {
    await close();
    throw error;
  }
}

function iterated(db: Database, table: string): AsyncIterable<Row> {
  return (db as unknown as Kysely<Record<string, Row>>).selectFrom(table).selectAll().stream();
}

async function* fetched(db: Database, table: string): AsyncIterable<Row> {
  // A message may hold attachments of many megabytes.
  const rowsAtOnce = table === "messages" ? 16 : 500;
  await sql`declare walk no scroll cursor for select * from ${sql.id(table)}`.execute(db);
  for (let more = true; more; ) {
    const { rows } = await db.executeQuery(sql<Row>`fetch ${sql.lit(rowsAtOnce)} from walk`.compile(db));
    yield* rows;
    more = rows.length === rowsAtOnce;
  }
  await sql`close walk`.execute(db);
}
