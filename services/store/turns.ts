import type { JournalEntry } from "../../cells/turn/ports.ts";
import { inChunks } from "./chunks.ts";
import type { Leaf } from "./log.ts";
import type { Database } from "./tables.ts";
import { addUsage } from "./usage.ts";

/** What one commit does to turns. */
export type TurnChanges = {
  opened: JournalEntry[];
  closed: JournalEntry[];
  discarded: string[];
  /** All that the owner knows to be open. Any other of its turns is from a commit that only seemed to fail, and goes. */
  stillOpen?: string[];
};

/**
 * Leaves out the turns that have a receipt already: from a commit that only seemed to fail, or from a replica that took
 * their owner for dead. `overtaken` names those whose receipt is not the one given here.
 */
export async function withoutReceipted(
  db: Database,
  changes: TurnChanges,
): Promise<{ rest: TurnChanges; overtaken: string[] }> {
  const all = [...changes.opened, ...changes.closed];
  const receipts = new Map<string, string>();
  await inChunks(all, async (entries) => {
    const ids = entries.map(({ id }) => id);
    const found = await db.selectFrom("leaves").select(["id", "statement"]).where("id", "in", ids).execute();
    for (const { id, statement } of found) receipts.set(id, statement);
  });
  const discarded = [...changes.discarded, ...receipts.keys()];
  const opened = new Map(changes.opened.filter(({ id }) => !receipts.has(id)).map((entry) => [entry.id, entry]));
  const overtaken = changes.opened.filter(({ id }) => receipts.has(id));
  const closed: JournalEntry[] = [];
  for (const entry of changes.closed) {
    if (!receipts.has(entry.id)) {
      receipts.set(entry.id, entry.statement);
      closed.push(entry);
    } else if (receipts.get(entry.id) !== entry.statement) overtaken.push(entry);
  }
  const rest = { ...changes, opened: [...opened.values()], closed, discarded };
  return { rest, overtaken: overtaken.map(({ id }) => id) };
}

/** Returns the receipts to append, in the same transaction. */
export async function changeTurns(db: Database, owner: string, changes: TurnChanges): Promise<Leaf[]> {
  const { opened, closed, discarded, stillOpen } = changes;
  if (stillOpen) await forgetAllBut(db, owner, new Set(stillOpen));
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

async function forgetAllBut(db: Database, owner: string, kept: Set<string>): Promise<void> {
  const open = await db.selectFrom("open_turns").select("id").where("owner", "=", owner).execute();
  const strays = open.map(({ id }) => id).filter((id) => !kept.has(id));
  await inChunks(strays, (ids) => db.deleteFrom("open_turns").where("id", "in", ids).execute());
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
  const { rest } = await withoutReceipted(db, {
    opened: [],
    closed: left.map(({ entry, statement }) => ({ ...JSON.parse(entry), statement })),
    discarded: [],
  });
  return changeTurns(db, owner, rest);
}

/** What an open turn is charged if its process dies. */
export type OpenCharge = Pick<JournalEntry, "id" | "atMs" | "account" | "usage" | "costMicros">;

export async function readOpenCharges(db: Database): Promise<OpenCharge[]> {
  return (await db.selectFrom("open_turns").select("entry").execute()).map(({ entry }) => {
    const { id, atMs, account, usage, costMicros }: JournalEntry = JSON.parse(entry);
    return { id, atMs, account, usage, costMicros };
  });
}
