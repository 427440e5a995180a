import { closeSync, openSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { Kysely, SqliteDialect, type SqliteStatement } from "kysely";
import { LRUCache } from "lru-cache";
import { stopWhenNewer } from "./fence.ts";
import { lastOf, migrate } from "./migrations.ts";
import { sealOf } from "./seal.ts";
import type { Database } from "./tables.ts";

/** Opens the file, creating and migrating it as needed. Calls block, so this belongs on the store's own thread. */
export async function openSqlite(file: string): Promise<Database> {
  // SQLite gives its log files the mode of the database.
  closeSync(openSync(file, "a", 0o600));
  const sqlite = new Sqlite(file, { timeout: 10_000 });
  if (sealOf(sqlite)) {
    sqlite.close();
    throw new Error("its log has moved to PostgreSQL, and serving it here would fork it. Name that store in cell.yaml");
  }
  sqlite.pragma("journal_mode = WAL");
  sqlite.pragma("synchronous = FULL");
  sqlite.pragma("fullfsync = ON");
  // The log grows at its end, so few pages are ever wanted twice.
  sqlite.pragma("cache_size = -4000");
  const prepared = new LRUCache<string, SqliteStatement>({
    max: 256,
    memoMethod: (sql): SqliteStatement => sqlite.prepare(sql),
  });
  const database = {
    // On a full disk SQLite has rolled back by itself, and the failure of a second rollback would hide the cause.
    prepare: (sql: string): SqliteStatement =>
      prepared.memo(sql === "rollback" && !sqlite.inTransaction ? "select 1" : sql),
    close: (): void => void sqlite.close(),
  };
  const db: Database = new Kysely({ dialect: new SqliteDialect({ database }) });

  // Kysely neither locks nor wraps SQLite's migrations, and two commands may start at once.
  sqlite.exec("BEGIN IMMEDIATE");
  await migrate(db, "sqlite").catch((error: unknown) => {
    sqlite.close();
    throw error;
  });
  stopWhenNewer(sqlite, lastOf());
  sqlite.exec("COMMIT");
  return db;
}
