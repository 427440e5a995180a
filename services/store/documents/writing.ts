import { sql } from "kysely";
import type { Sharing } from "../../../cells/documents/access.ts";
import type { Format } from "../../../cells/documents/limits.ts";
import type { Piece } from "../../../cells/documents/passages.ts";
import { inChunks } from "../chunks.ts";
import { isErased } from "../erase/tombstones.ts";
import type { Database, Dialect } from "../tables.ts";
import { audienceId } from "./audiences.ts";
import { erasing, type Indexed, textIndexes } from "./text-index.ts";

/** `revision` counts from 1. */
export type StoredDocument = Sharing & {
  id: string;
  workspace: string;
  name: string;
  format: Format;
  bytes: number;
  revision: number;
  updatedAtMs: number;
};

export type Form = { name: string; aliased: boolean; keys: string[]; passages: (Piece & { terms: string })[] };

/** Takes the writers' lock, and returns the first of `count` new numbers. */
export async function takeSerials(transaction: Database, count: number): Promise<number> {
  const { last } = await transaction
    .insertInto("document_serial")
    .values({ id: 1, last: count })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ last: sql`document_serial.last + excluded.last` }))
    .returning("last")
    .executeTakeFirstOrThrow();
  return last - count + 1;
}

export function putDocument(
  db: Database,
  dialect: Dialect,
  document: StoredDocument,
  forms: Form[],
  by?: string,
): Promise<boolean> {
  const { updatedAtMs, party, readers, ...rest } = document;
  const row = { ...rest, party: party ?? "", readers: JSON.stringify(readers), updated_at_ms: updatedAtMs };
  return change(db, dialect, async (transaction) => {
    if (by && (await isErased(transaction, by))) return false;
    const namesakes = await transaction
      .selectFrom("documents")
      .select(["id", "party"])
      .where("workspace", "=", row.workspace)
      .where("name", "=", row.name)
      .execute();
    if (namesakes.some((other) => other.party === row.party && other.id !== row.id)) return false;
    if (row.revision > 1 && !(await removeDocument(transaction, dialect, row.id, row.revision - 1))) return false;
    await transaction.insertInto("documents").values(row).execute();
    for (const form of forms) await addForm(transaction, dialect, document, form);
    return true;
  });
}

export function deleteDocument(db: Database, dialect: Dialect, id: string, revision: number): Promise<boolean> {
  return change(db, dialect, (transaction) => removeDocument(transaction, dialect, id, revision));
}

/** Its sweep also finishes one that a crash cut short. */
async function change(db: Database, dialect: Dialect, work: (db: Database) => Promise<boolean>): Promise<boolean> {
  const locked = (transaction: Database): Promise<boolean> => takeSerials(transaction, 0).then(() => work(transaction));
  const done = await (dialect === "sqlite" ? erasing(db, locked) : db.transaction().execute(locked));
  await textIndexes[dialect].sweep(db);
  return done;
}

async function addForm(db: Database, dialect: Dialect, stored: StoredDocument, form: Form): Promise<void> {
  const { id: document, workspace, label, uploader } = stored;
  const audience = audienceId(workspace, label, uploader, form.keys);
  const first = await takeSerials(db, form.passages.length);
  const rows = form.passages.map(({ page = null, ...passage }, at) => ({ ...passage, page, id: first + at, audience }));
  const { numInsertedOrUpdatedRows: isNew } = await db
    .insertInto("audiences")
    .values({ id: audience, workspace, label, passages: 0, words: 0 })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  const keys = isNew ? form.keys.map((key) => ({ audience, key })) : [];
  await inChunks(keys, (chunk) => db.insertInto("audience_keys").values(chunk).execute());
  await db
    .insertInto("document_forms")
    .values({ document, aliased: Number(form.aliased), audience, name: form.name, first, passages: rows.length })
    .execute();
  const passages = rows.map((row) => ({ ...row, document }));
  await inChunks(passages, (chunk) => db.insertInto("passages").values(chunk).execute());
  await sql`
    insert into passage_vectors (id, audience, model, serial)
    select id, audience, '', id from passages where id >= ${first}`.execute(db);
  await textIndexes[dialect].add(db, rows);
  await count(db, dialect, audience, rows, 1);
}

export async function removeDocument(db: Database, dialect: Dialect, id: string, revision: number): Promise<boolean> {
  const gone = await db.deleteFrom("documents").where("id", "=", id).where("revision", "=", revision).execute();
  const forms = gone[0]?.numDeletedRows
    ? await db.deleteFrom("document_forms").where("document", "=", id).returningAll().execute()
    : [];
  for (const { audience, first, passages } of forms) {
    const own = sql<boolean>`id >= ${first} and id < ${first + passages}`;
    const rows = await db.selectFrom("passages").select(["id", "audience", "terms"]).where(own).orderBy("id").execute();
    await textIndexes[dialect].remove(db, own);
    await db.deleteFrom("passages").where(own).execute();
    await db.deleteFrom("passage_vectors").where(own).execute();
    await count(db, dialect, audience, rows, -1);
  }
  return forms.length > 0;
}

/** Adds passages to an audience's statistics, or takes them out. A word or an audience that has none left goes. */
async function count(db: Database, dialect: Dialect, audience: string, rows: Indexed[], sign: 1 | -1): Promise<void> {
  const holding = new Map<string, number>();
  let words = 0;
  for (const row of rows) {
    const terms = row.terms ? row.terms.split(" ") : [];
    words += terms.length;
    for (const term of new Set(terms)) holding.set(term, (holding.get(term) ?? 0) + sign);
  }
  const json = JSON.stringify([...holding]);
  const changes =
    dialect === "sqlite"
      ? sql`(select value ->> 0 as term, value ->> 1 as change from json_each(${json})) as changes`
      : sql`(select value ->> 0 as term, (value ->> 1)::int as change from json_array_elements(${json})) as changes`;
  await sql`
    insert into audience_terms select ${audience}, term, change from ${changes} where true
    on conflict (audience, term) do update set passages = audience_terms.passages + excluded.passages`.execute(db);
  const { passages } = await db
    .updateTable("audiences")
    .set({ passages: sql`passages + ${sign * rows.length}`, words: sql`words + ${sign * words}` })
    .where("id", "=", audience)
    .returning("passages")
    .executeTakeFirstOrThrow();
  if (sign > 0) return;
  // PostgreSQL would join the JSON by a nested loop.
  const touched = dialect === "sqlite" ? sql`in (select term from ${changes})` : sql`= any(${[...holding.keys()]})`;
  await sql`delete from audience_terms where audience = ${audience} and passages = 0 and term ${touched}`.execute(db);
  if (passages > 0) return;
  await db.deleteFrom("audiences").where("id", "=", audience).execute();
  await db.deleteFrom("audience_keys").where("audience", "=", audience).execute();
}
