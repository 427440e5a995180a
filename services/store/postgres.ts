import { Kysely, PostgresDialect, sql } from "kysely";
import { migrate, migrations } from "./migrations.ts";
import { cannotOpen } from "./outage.ts";
import type { PostgresPlace } from "./postgres-place.ts";
import { type Patience, postgresPool } from "./postgres-pool.ts";
import type { Database } from "./tables.ts";

export const serving: Patience = { idleMs: 4000, lockMs: 6000, statementMs: 8000, silenceMs: 9000 };

/** Connects, creating and migrating the tables as needed. */
export async function openPostgres({ url, leaf }: PostgresPlace, patience = serving): Promise<Database> {
  const db: Database = new Kysely({ dialect: new PostgresDialect({ pool: postgresPool(url, patience) }) });
  try {
    await prepare(db);
    if (leaf !== undefined && !(await hasLeaf(db, leaf))) {
      throw new Error("this cell's log was moved to PostgreSQL, and this database does not hold it");
    }
    return db;
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

export async function holdsLog(place: PostgresPlace): Promise<boolean> {
  const db = await openPostgres(place).catch((error: unknown) => Promise.reject(cannotOpen(place, error)));
  return hasHead(db).finally(() => db.destroy());
}

export async function hasHead(db: Database): Promise<boolean> {
  return (await db.selectFrom("log_head").select("size").executeTakeFirst()) !== undefined;
}

export async function hasLeaf(db: Database, id: string): Promise<boolean> {
  return (await db.selectFrom("leaves").select("id").where("id", "=", id).executeTakeFirst()) !== undefined;
}

async function prepare(db: Database): Promise<void> {
  type Facts = { encoding: string; schema: string | null; used: boolean };
  const { rows } = await sql<Facts>`
    select current_setting('server_encoding') as encoding, current_schema() as schema,
      to_regclass(quote_ident(current_schema()) || '.kysely_migration') is not null as used`.execute(db);
  const { encoding, schema, used } = rows[0] as Facts;
  if (encoding !== "UTF8") throw new Error(`its encoding is ${encoding}, and must be UTF8`);
  if (schema === null) throw new Error("its search_path names no schema that this user may use");
  if (used) {
    // Most starts have nothing to migrate, and need not queue for the migrator's lock.
    const done = await sql<{ name: string }>`select name from kysely_migration order by name`.execute(db);
    if (done.rows.map(({ name }) => name).join() === Object.keys(migrations).join()) return;
  }
  await migrate(db, "postgres", schema);
}
