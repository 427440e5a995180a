import { existsSync } from "node:fs";
import Sqlite from "better-sqlite3";

/**
 * Marks a SQLite file whose log goes on in PostgreSQL, from the leaf `leaf`. It is written just before PostgreSQL
 * commits, and is `done` after, so that at no moment could both be served.
 */
export type Seal = { leaf: string; done: boolean };

export const sealTable = "moved";

export function readSeal(file: string): Seal | undefined {
  if (!existsSync(file)) return undefined;
  let sqlite: Sqlite.Database | undefined;
  try {
    sqlite = new Sqlite(file, { timeout: 10_000 });
    return sealOf(sqlite);
  } catch (error) {
    throw new Error(`Cannot open ${file}: ${(error as Error).message}.`);
  } finally {
    sqlite?.close();
  }
}

export function sealOf(sqlite: Sqlite.Database): Seal | undefined {
  if (!sqlite.prepare("select 1 from sqlite_master where name = ?").get(sealTable)) return undefined;
  const { leaf, done } = sqlite.prepare(`select leaf, done from ${sealTable}`).get() as { leaf: string; done: number };
  return { leaf, done: done === 1 };
}

/** The trigger stops a process that has the file open already, since every change to the log starts at its head. */
export function writeSeal(sqlite: Sqlite.Database, { leaf, done }: Seal): void {
  sqlite.transaction(() => {
    sqlite.exec(`
      create table if not exists ${sealTable} (leaf text not null, done integer not null);
      create trigger if not exists sealed before update on log_head
        begin select raise(abort, 'the log has moved to PostgreSQL'); end;
      delete from ${sealTable}`);
    sqlite.prepare(`insert into ${sealTable} values (?, ?)`).run(leaf, Number(done));
  })();
}
