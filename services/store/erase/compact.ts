import { sql } from "kysely";
import { indexTable } from "../documents/schema.ts";
import { rebuildIndex } from "../documents/text-index.ts";
import type { Database, Dialect } from "../tables.ts";
import { treatments } from "./treatments.ts";

/** Each waits as long as SQLite's busy timeout. */
const checkpointTries = 6;

/** Clears away what deleted rows leave behind. Returns the tables for which PostgreSQL did not do that in time. */
export const compact: Record<Dialect, (db: Database) => Promise<string[]>> = {
  async sqlite(db): Promise<string[]> {
    // The index's directory keeps the beginnings of words that are gone.
    await db.transaction().execute(async (transaction) => {
      await sql.raw(`delete from ${indexTable}_leftovers`).execute(transaction);
      await sql.raw(`insert into ${indexTable} (${indexTable}) values ('delete-all')`).execute(transaction);
      await rebuildIndex(transaction, "sqlite");
    });
    await sql`vacuum`.execute(db);
    for (let tries = 0; tries < checkpointTries; tries++) {
      const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db);
      if (rows[0]?.busy === 0) return [];
    }
    throw new Error("Another program keeps reading the store, so its WAL still holds erased rows. Run this again.");
  },
  async postgres(db): Promise<string[]> {
    const left: string[] = [];
    // The planner's statistics hold sample values, so they are taken again.
    for (const [table, [how]] of Object.entries(treatments)) {
      if (how !== "kept") await sql`vacuum (analyze) ${sql.table(table)}`.execute(db).catch(() => left.push(table));
    }
    return left;
  },
};
