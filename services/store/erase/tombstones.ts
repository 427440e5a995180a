import type { Kysely } from "kysely";
import type { JournalEntry } from "../../../cells/turn/ports.ts";
import { inChunks } from "../chunks.ts";
import { type ColumnTypes, primary, required } from "../columns.ts";
import type { Database } from "../tables.ts";
import type { TurnChanges } from "../turns.ts";

/** The random ids of what was erased, so that work that was under way cannot bring it back. */
export type TombstoneTables = { tombstones: { id: string; kind: "principal" | "document" } };

export async function keepTombstones({ schema }: Kysely<unknown>, { text }: ColumnTypes): Promise<void> {
  await schema.createTable("tombstones").addColumn("id", text, primary).addColumn("kind", text, required).execute();
  await schema
    .alterTable("log_head")
    .addColumn("erasures", "integer", (column) => column.notNull().defaultTo(0))
    .execute();
}

export function bury(db: Database, kind: TombstoneTables["tombstones"]["kind"], ids: string[]): Promise<void> {
  return inChunks(ids, (chunk) =>
    db
      .insertInto("tombstones")
      .values(chunk.map((id) => ({ id, kind })))
      .onConflict((conflict) => conflict.doNothing())
      .execute(),
  );
}

export async function erasedAmong(db: Database, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  return (await db.selectFrom("tombstones").select("id").where("id", "in", ids).execute()).map(({ id }) => id);
}

export async function isErased(db: Database, id: string): Promise<boolean> {
  return (await erasedAmong(db, [id])).length > 0;
}

export const standInFor = (principal: string): string => `erased-${principal}`;

export function nameless<Entry extends Pick<JournalEntry, "principal" | "account" | "salts">>(entry: Entry): Entry {
  const account = { ...entry.account, user: standInFor(entry.principal), agent: "", session: "" };
  return { ...entry, salts: "", account };
}

/** Takes the name and salts from turns that outlast their asker's erasure. It costs a commit no query. */
export class LateTurns {
  #erasures = 0;
  #erased = new Set<string>();

  /** `erasures` is that of the log's head, which the caller holds. */
  async scrub(db: Database, erasures: number, changes: TurnChanges): Promise<TurnChanges> {
    if (erasures === 0) return changes;
    if (erasures !== this.#erasures) {
      const rows = await db.selectFrom("tombstones").select("id").where("kind", "=", "principal").execute();
      [this.#erasures, this.#erased] = [erasures, new Set(rows.map(({ id }) => id))];
    }
    const scrubbed = (entry: JournalEntry): JournalEntry =>
      this.#erased.has(entry.principal) ? nameless(entry) : entry;
    return { ...changes, opened: changes.opened.map(scrubbed), closed: changes.closed.map(scrubbed) };
  }
}
