// Puts a finished draft in the store's place, in one step. `checkpoint` is the one that the store had when it was read.
import { existsSync } from "node:fs";
import { link, mkdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import { type Kysely, sql } from "kysely";
import { syncFolder } from "../config/whole-file.ts";
import { columnTypes } from "../store/columns.ts";
import { copyTables } from "../store/copy-tables.ts";
import { migrations } from "../store/migrations.ts";
import { openPostgres } from "../store/postgres.ts";
import type { PostgresPlace } from "../store/postgres-place.ts";
import { requireNoReplica } from "./replaced.ts";
import { connect, ownTables, tablesIn } from "./snapshot.ts";

const changed = (): Error => new Error("Another command changed the store meanwhile. Run this again.");

/** Fails while any other process has the file open, and leaves it without a WAL. */
export function requireUnused(file: string, checkpoint: string): void {
  const sqlite = new Sqlite(file, { timeout: 1000 });
  try {
    sqlite.pragma("journal_mode = DELETE");
    if (sqlite.prepare("select checkpoint from log_head").pluck().get() !== checkpoint) throw changed();
  } catch (error) {
    if ((error as { code?: string }).code !== "SQLITE_BUSY") throw error;
    throw new Error(`Another command or program has ${file} open. Stop it first.`);
  } finally {
    sqlite.close();
  }
}

/** The file itself stays until another takes its name, since a cell that found none would begin a new log. */
export async function setAside(file: string, folder: string): Promise<string> {
  const kept = join(folder, basename(file));
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await link(file, kept);
  for (const end of ["-wal", "-shm", "-journal"]) if (existsSync(file + end)) await rename(file + end, kept + end);
  await syncFolder(folder);
  return kept;
}

export async function installInFile(draft: string, file: string): Promise<void> {
  // SQLite would apply a WAL that has outlived its file to the new one.
  for (const end of ["-wal", "-shm", "-journal"]) await rm(file + end, { force: true });
  await rename(draft, file);
  await syncFolder(dirname(file));
}

/** The tables are made anew, since those that are there may be another version's. Returns any that it does not know. */
export async function installInPostgres(
  draft: string,
  place: PostgresPlace,
  checkpoint: string | undefined,
): Promise<string[]> {
  const [source, db] = [new Sqlite(draft), connect(place)];
  try {
    const tables = await tablesIn(db, place);
    if (!tables.includes("log_head")) await (await openPostgres(place)).destroy();
    await db.transaction().execute(async (transaction) => {
      await sql`lock table log_head, leases`.execute(transaction);
      const head = await transaction.selectFrom("log_head").select("checkpoint").executeTakeFirst();
      if (head?.checkpoint !== checkpoint) throw changed();
      await requireNoReplica(transaction);
      await sql`drop table if exists ${sql.join(ownTables.map((name) => sql.id(name)))}`.execute(transaction);
      await sql`delete from kysely_migration`.execute(transaction);
      for (const [name, up] of Object.entries(migrations)) {
        await up(transaction as unknown as Kysely<unknown>, columnTypes.postgres);
        await sql`insert into kysely_migration values (${name}, ${new Date().toISOString()})`.execute(transaction);
      }
      await copyTables(source, transaction, () => {});
    });
    return tables.filter((name) => !ownTables.includes(name) && !name.startsWith("kysely_"));
  } finally {
    source.close();
    await db.destroy();
  }
}
