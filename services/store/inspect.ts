import { existsSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { Kysely, PostgresDialect, SqliteDialect, sql } from "kysely";
import { cannotOpen } from "./outage.ts";
import { serving } from "./postgres.ts";
import type { PostgresPlace } from "./postgres-place.ts";
import { postgresPool } from "./postgres-pool.ts";
import type { Database } from "./tables.ts";

/** What can be read of a store without changing it. `aheadMs` is by the server's clock. */
export type StoreFacts = {
  name: string;
  problem?: { message: string; fix: string } | undefined;
  aheadMs?: number;
  migrations: string[];
  log?: { verifierKey: string; size: number; lastMs: number | undefined } | undefined;
};

export async function inspectSqlite(file: string): Promise<StoreFacts> {
  if (!existsSync(file)) return { name: file, migrations: [] };
  // Not read-only, which would leave this user's WAL files behind.
  const database = new Sqlite(file, { timeout: 10_000 });
  try {
    const soundness = database.pragma("quick_check(1)", { simple: true });
    if (soundness !== "ok") throw new Sqlite.SqliteError(String(soundness), "SQLITE_CORRUPT");
    const used = database.prepare("select 1 from sqlite_master where name = 'kysely_migration'").get();
    return {
      name: file,
      ...(await contentsOf(new Kysely({ dialect: new SqliteDialect({ database }) }), Boolean(used))),
    };
  } catch (error) {
    if (!/^SQLITE_(CORRUPT|NOTADB)/.test((error as { code?: string }).code ?? "")) throw error;
    return { name: file, migrations: [], problem: { message: "is damaged.", fix: "Restore a backup." } };
  } finally {
    database.close();
  }
}

export async function inspectPostgres(place: PostgresPlace): Promise<StoreFacts> {
  const db: Database = new Kysely({ dialect: new PostgresDialect({ pool: postgresPool(place.url, serving) }) });
  try {
    type Server = { encoding: string; fsync: string; standby: boolean; used: boolean; now_ms: number };
    const { rows } = await sql<Server>`
      select current_setting('server_encoding') as encoding, current_setting('fsync') as fsync,
        pg_is_in_recovery() as standby, to_regclass('kysely_migration') is not null as used,
        (extract(epoch from clock_timestamp()) * 1000)::bigint as now_ms`.execute(db);
    const { encoding, fsync, standby, used, now_ms } = rows[0] as Server;
    const problem = [
      standby && { message: "is a standby.", fix: "Name the primary." },
      encoding !== "UTF8" && { message: `has the encoding ${encoding}.`, fix: "Make the database again as UTF8." },
      fsync !== "on" && { message: "has fsync off, so a power cut loses receipts.", fix: "Set fsync = on." },
    ].find((each) => each !== false);
    const name = `The PostgreSQL in ${place.variable}`;
    return { name, problem, aheadMs: now_ms - Date.now(), ...(await contentsOf(db, used)) };
  } catch (error) {
    throw cannotOpen(place, error);
  } finally {
    await db.destroy();
  }
}

async function contentsOf(db: Database, used: boolean): Promise<Pick<StoreFacts, "migrations" | "log">> {
  if (!used) return { migrations: [] };
  const done = await sql<{ name: string }>`select name from kysely_migration order by name`.execute(db);
  const head = await db.selectFrom("log_head").select(["verifier_key", "size"]).executeTakeFirst();
  const last = await db.selectFrom("leaves").select("at_ms").orderBy("position", "desc").limit(1).executeTakeFirst();
  return {
    migrations: done.rows.map(({ name }) => name),
    log: head && { verifierKey: head.verifier_key, size: head.size, lastMs: last?.at_ms },
  };
}
