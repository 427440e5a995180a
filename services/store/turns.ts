import type { JournalEntry } from "../../cells/turn/ports.ts";
import { inChunks } from "./chunks.ts";
import type { Leaf } from "./log.ts";
import type { Database } from "./tables.ts";
import { addUsage } from "./usage.ts";

/** What one commit does to turns. */
export type TurnChanges = { opened: JournalEntry[]; closed: JournalEntry[]; discarded: string[] };

/** Returns the receipts to append, in the same transaction. */
export async function changeTurns(db: Database, owner: string, changes: TurnChanges): Promise<Leaf[]> {
  const { opened, closed, discarded } = changes;
  await inChunks(opened, (entries) =>
    db
      .insertInto("open_turns")
      .values(
        entries.map(({ statement, ...entry }) => ({ id: entry.id, owner, entry: JSON.stringify(entry), statement })),
      )
      .onConflict((conflict) =>
        conflict
          .column("id")
          .doUpdateSet((row) => ({ entry: row.ref("excluded.entry"), statement: row.ref("excluded.statement") })),
      )
      .execute(),
  );
  const ended = [...discarded, ...closed.map(({ id }) => id)];
  await inChunks(ended, (ids) => db.deleteFrom("open_turns").where("id", "in", ids).execute());
  await addUsage(db, closed);
  return closed.map(({ id, atMs, outcome, principal, account, statement, salts }) => {
    return { id, at_ms: atMs, kind: outcome, principal, model: account.model || null, statement, salts };
  });
}

export async function ownersOfOpenTurns(db: Database): Promise<string[]> {
  return (await db.selectFrom("open_turns").select("owner").distinct().execute()).map(({ owner }) => owner);
}

/** Closes a dead process's turns with the receipts that it left for this. */
export async function closeCrashedTurns(db: Database, owner: string): Promise<Leaf[]> {
  const left = await db
    .selectFrom("open_turns")
    .select(["entry", "statement"])
    .where("owner", "=", owner)
    .orderBy("id")
    .execute();
  return changeTurns(db, owner, {
    opened: [],
    closed: left.map(({ entry, statement }) => ({ ...JSON.parse(entry), statement })),
    discarded: [],
  });
}

/** What an open turn is charged if its process dies. */
export type OpenCharge = Pick<JournalEntry, "id" | "atMs" | "account" | "usage" | "costMicros">;

export async function readOpenCharges(db: Database): Promise<OpenCharge[]> {
  return (await db.selectFrom("open_turns").select("entry").execute()).map(({ entry }) => {
    const { id, atMs, account, usage, costMicros }: JournalEntry = JSON.parse(entry);
    return { id, atMs, account, usage, costMicros };
  });
}
