import { type Expression, type SqlBool, sql } from "kysely";
import type { Piece } from "../../../cells/documents/passages.ts";
import { type Entry, hashOfText, knowledgeLimits, type Source } from "../../../cells/knowledge/entry.ts";
import { piecesOf } from "../documents/reading.ts";
import type { Database } from "../tables.ts";
import { changeEntry } from "./writing.ts";

/** A passage, or the whole document. The hash is of all of it, and the text is as much as an entry holds. */
export function sourceNow(pieces: Piece[], passage: number | null): Source["now"] & { whole: boolean } {
  const text = passage === null ? pieces.map((piece) => piece.text).join("\n\n") : (pieces[passage - 1]?.text ?? "");
  const kept = text.slice(0, knowledgeLimits.chars).replace(/[\ud800-\udbff]$/, "");
  return { hash: hashOfText(text), text: kept, whole: kept === text };
}

/**
 * Hashes anew the sources whose document has had a change since these entries last looked. Every read does it first,
 * so a change counts at once, whichever process made it, and costs an upload nothing.
 */
export async function followSources(db: Database, which: Expression<SqlBool>): Promise<void> {
  const { rows } = await sql<{ record: string; origin: string; revision: number }>`
    select record, origin, documents.revision from knowledge
    cross join knowledge_sources cross join documents
    where ${which} and source_revision is not null and entry = knowledge.id and kind = 'source'
    and documents.id = origin and documents.revision <> source_revision order by origin`.execute(db);
  let read: { origin: string; pieces: Piece[]; whole?: Source["now"] } | undefined;
  for (const { record, origin, revision } of rows) {
    const entry: Entry & { source: Source } = JSON.parse(record);
    if (read?.origin !== origin) read = { origin, pieces: await piecesOf(db, origin) };
    const { passage } = entry.source;
    if (passage === null) read.whole ??= sourceNow(read.pieces, null);
    const { hash, text } = (passage === null && read.whole) || sourceNow(read.pieces, passage);
    const source = { ...entry.source, revision, now: { hash, text } };
    const changed = await db.transaction().execute((transaction) => changeEntry(transaction, { ...entry, source }));
    if (!changed) return followSources(db, which);
  }
}
