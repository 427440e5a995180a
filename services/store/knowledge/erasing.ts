import { sql } from "kysely";
import type { Entry } from "../../../cells/knowledge/entry.ts";
import { type Subject, within } from "../erase/subject.ts";
import type { Database } from "../tables.ts";
import { changeEntry, deleteEntry } from "./writing.ts";

/** Their entries, all that derives from a document or an entry that is gone, and their name as a reviewer. */
export async function eraseKnowledge(db: Database, subject: Subject): Promise<void> {
  const orphaned = sql<boolean>`exists (select 1 from knowledge_sources where entry = knowledge.id
    and not exists (select 1 from documents where documents.id = origin)
    and not exists (select 1 from knowledge as parent where parent.id = origin))`;
  const all = db.selectFrom("knowledge").where(within(subject));
  const doomed = all.select("id").where(sql<boolean>`(author = ${subject.user} or ${orphaned})`);
  for (let found = await doomed.execute(); found.length > 0; found = await doomed.execute())
    for (const { id } of found) await db.transaction().execute((transaction) => deleteEntry(transaction, id));

  for (let again = true; again; ) {
    again = false;
    for (const { record } of await all.select("record").where("decided", "<>", "candidate").execute()) {
      const entry: Entry = JSON.parse(record);
      if (entry.reviewer !== subject.user) continue;
      if (!(await db.transaction().execute((each) => changeEntry(each, { ...entry, reviewer: null })))) again = true;
    }
  }
}
