import { type Note, noteLimits } from "../../../cells/session/state.ts";
import { isErased } from "../erase/tombstones.ts";
import type { Database } from "../tables.ts";

export async function listNotes(db: Database, principal: string): Promise<Note[]> {
  const rows = await db.selectFrom("notes").select("record").where("principal", "=", principal).orderBy("id").execute();
  return rows.map(({ record }) => JSON.parse(record));
}

/** False if the principal has as many as it may, or is erased. */
export async function addNote(db: Database, principal: string, note: Note): Promise<boolean> {
  if ((await listNotes(db, principal)).length >= noteLimits.count || (await isErased(db, principal))) return false;
  await db
    .insertInto("notes")
    .values({ id: note.id, principal, record: JSON.stringify(note) })
    .execute();
  return true;
}

export async function deleteNote(db: Database, principal: string, id: string): Promise<boolean> {
  return (
    (await db.deleteFrom("notes").where("principal", "=", principal).where("id", "=", id).returning("id").execute())
      .length > 0
  );
}
