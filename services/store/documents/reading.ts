import { type Expression, type SqlBool, sql } from "kysely";
import type { Access } from "../../../cells/documents/access.ts";
import type { Format } from "../../../cells/documents/limits.ts";
import type { Piece } from "../../../cells/documents/passages.ts";
import type { Passage } from "../../../cells/workspace/library.ts";
import type { Database } from "../tables.ts";
import { readableBy } from "./audiences.ts";
import type { DocumentTables } from "./schema.ts";
import type { StoredDocument } from "./writing.ts";

/** A document in the form that one reader sees, under that form's name. Its passages have the ids from `first` on. */
export type Listed = StoredDocument & { aliased: boolean; first: number; passages: number };

export type StoredPassage = Passage & { id: number; terms: string };

export type Selection = { after?: string | undefined; name?: string; ids?: string[]; limit: number };

function documentOf({ party, readers, format, updated_at_ms, ...rest }: DocumentTables["documents"]): StoredDocument {
  const parsed = { party: party || null, readers: JSON.parse(readers), format: format as Format };
  return { ...rest, ...parsed, updatedAtMs: updated_at_ms };
}

export async function namesakes(db: Database, workspace: string, name: string): Promise<StoredDocument[]> {
  const query = db.selectFrom("documents").selectAll().where("workspace", "=", workspace).where("name", "=", name);
  return (await query.execute()).map(documentOf);
}

export async function listDocuments(db: Database, access: Access, selection: Selection): Promise<Listed[]> {
  const { after, name, ids, limit } = selection;
  let query = db
    .selectFrom("document_forms as form")
    .innerJoin("documents", "documents.id", "form.document")
    .selectAll("documents")
    .select(["form.name as shown", "aliased", "first", "passages"])
    .where("audience", "in", readableBy(access));
  if (after !== undefined) query = query.where("form.name", ">", after);
  if (name !== undefined) query = query.where("form.name", "=", name);
  if (ids) query = query.where("form.document", "in", ["", ...ids]);
  const rows = await query.orderBy("form.name").orderBy("aliased").limit(limit).execute();
  return rows.map(({ shown, aliased, first, passages, ...row }) => ({
    ...documentOf(row),
    ...{ name: shown, aliased: aliased === 1, first, passages },
  }));
}

export async function passagesWhere(
  db: Database,
  access: Access,
  which: Expression<SqlBool>,
): Promise<StoredPassage[]> {
  // The cross join keeps SQLite to this order, whatever it guesses of the tables' sizes.
  // `is true` keeps PostgreSQL from planning access as two more joins, which takes longer than the query.
  const { rows } = await sql<Omit<StoredPassage, "page"> & { page: number | null }>`
    select passages.id, passages.document as "documentId", form.name as document, passages.id - first + 1 as number,
      page, terms, text, (select label from audiences where audiences.id = form.audience) as label
    from passages cross join document_forms as form
    where ${which} and (form.audience in ${readableBy(access)}) is true
    and form.document = passages.document and form.audience = passages.audience
    order by passages.id`.execute(db);
  return rows.map(({ page, ...row }) => (page === null ? row : { ...row, page }));
}

export function readPassages(db: Database, access: Access, first: number, count: number): Promise<StoredPassage[]> {
  return passagesWhere(db, access, sql`passages.id >= ${first} and passages.id < ${first + count}`);
}

export async function piecesOf(db: Database, id: string): Promise<Piece[]> {
  const { rows } = await sql<{ text: string; page: number | null }>`
    select text, page from document_forms as form cross join passages
    where form.document = ${id} and aliased = 0 and id >= first and id < first + form.passages order by id`.execute(db);
  return rows.map(({ text, page }) => ({ text, page: page ?? undefined }));
}
