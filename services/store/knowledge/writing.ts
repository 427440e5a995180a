import { sql } from "kysely";
import { termsOf } from "../../../cells/documents/terms.ts";
import { type Entry, isEntryId, knowledgeLimits, sourceChanged } from "../../../cells/knowledge/entry.ts";
import { inChunks } from "../chunks.ts";
import { isErased } from "../erase/tombstones.ts";
import type { Database, Tables } from "../tables.ts";

function rowOf(entry: Entry): Tables["knowledge"] {
  const { id, workspace, party, author, label, provenance, decided, revision } = entry;
  return {
    ...{ id, workspace, party: party ?? "", author, label, provenance, decided, revision },
    stale: Number(sourceChanged(entry)),
    expires_at_ms: entry.expiresAtMs,
    source_revision: entry.source?.revision ?? null,
    created_at_ms: entry.createdAtMs,
    record: JSON.stringify(entry),
  };
}

const indexedTerms = ({ decided, text }: Entry): string[] =>
  decided === "candidate" || decided === "active" ? [...new Set(termsOf(text))] : [];

function index(db: Database, entry: Entry): Promise<void> {
  const rows = indexedTerms(entry).map((term) => ({ workspace: entry.workspace, term, entry: entry.id }));
  return inChunks(rows, (chunk) => db.insertInto("knowledge_terms").values(chunk).execute());
}

function unindex(db: Database, entry: Entry): Promise<void> {
  const own = db.deleteFrom("knowledge_terms").where("workspace", "=", entry.workspace).where("entry", "=", entry.id);
  return inChunks(indexedTerms(entry), (chunk) => own.where("term", "in", chunk).execute());
}

/** The caller holds the log's head, as an erasure does when it shuts someone out. An id that is there already stays as it is. */
export async function addEntry(
  db: Database,
  entry: Entry,
  origins: string[],
  by: string,
): Promise<"added" | "full" | "erased"> {
  if (await isErased(db, by)) return "erased";
  if (await db.selectFrom("knowledge").select("id").where("id", "=", entry.id).executeTakeFirst()) return "added";
  const { count } = await db
    .selectFrom("knowledge")
    .select(sql<number>`count(*)`.as("count"))
    .where("workspace", "=", entry.workspace)
    .executeTakeFirstOrThrow();
  if (count >= knowledgeLimits.entries) return "full";
  await db.insertInto("knowledge").values(rowOf(entry)).execute();
  const kinds = new Map<string, Tables["knowledge_sources"]["kind"]>(
    origins.map((id) => [id, isEntryId(id) ? "entry" : "document"]),
  );
  if (entry.source) kinds.set(entry.source.documentId, "source");
  const rows = Array.from(kinds, ([origin, kind]) => ({ entry: entry.id, origin, kind }));
  await inChunks(rows, (chunk) => db.insertInto("knowledge_sources").values(chunk).execute());
  await index(db, entry);
  return "added";
}

/** In a transaction. `after` has the revision that was read. False if another change came first. */
export async function changeEntry(db: Database, after: Entry): Promise<boolean> {
  const { id, revision } = after;
  const before = await db.selectFrom("knowledge").select("record").where("id", "=", id).executeTakeFirst();
  const { numUpdatedRows } = await db
    .updateTable("knowledge")
    .set(rowOf({ ...after, revision: revision + 1 }))
    .where("id", "=", id)
    .where("revision", "=", revision)
    .executeTakeFirstOrThrow();
  if (!before || Number(numUpdatedRows) === 0) return false;
  const old: Entry = JSON.parse(before.record);
  if (indexedTerms(old).join() === indexedTerms(after).join()) return true;
  await unindex(db, old);
  await index(db, after);
  return true;
}

/** In a transaction. */
export async function deleteEntry(db: Database, id: string): Promise<boolean> {
  const gone = await db.deleteFrom("knowledge").where("id", "=", id).returning("record").executeTakeFirst();
  if (!gone) return false;
  await unindex(db, JSON.parse(gone.record));
  await db.deleteFrom("knowledge_sources").where("entry", "=", id).execute();
  return true;
}
