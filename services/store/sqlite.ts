import { closeSync, openSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { Kysely, Migrator, SqliteDialect, type SqliteStatement } from "kysely";
import { LRUCache } from "lru-cache";
import { migrations } from "./migrations.ts";
import type { Database } from "./tables.ts";

/** Opens the file, creating and migrating it as needed. Calls block, so this belongs on the store's own thread. */
export async function openSqlite(file: string): Promise<Database> {
  // SQLite gives its log files the mode of the database.
  closeSync(openSync(file, "a", 0o600));
  const sqlite = new Sqlite(file, { timeout: 10_000 });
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
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => migrations } }).migrateToLatest();
  if (error) {
    sqlite.close();
    throw /previously executed migration/.test(String(error)) ? new Error("a newer Cloister wrote it") : error;
  }
  sqlite.exec("COMMIT");
  return db;
}
