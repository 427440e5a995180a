import { type RawBuilder, sql } from "kysely";
import type { Access } from "../../../cells/documents/access.ts";
import type { Entry, Known, Provenance, Status } from "../../../cells/knowledge/entry.ts";
import { higher } from "../../../cells/policy/labels.ts";
import { readableBy } from "../documents/audiences.ts";
import type { Database } from "../tables.ts";
import { followSources } from "./following.ts";

export type EntryAccess = Access & { user: string; party: string | null; nowMs: number };

export type Filter = { statuses?: readonly Status[] | undefined; provenances?: readonly Provenance[] | undefined };

export type Page = Filter & { before?: Pick<Entry, "createdAtMs" | "id"> | undefined; limit: number };

const among = (values: readonly string[]): RawBuilder<unknown> => sql`(${sql.join(["", ...values])})`;

/**
 * The one place where access is decided: the label, the party, and every document behind the entry. What was stored
 * before the workspace became a clean room, or ceased to be one, is left to its author.
 */
function openTo(access: EntryAccess): RawBuilder<boolean> {
  const { workspace, labels, user, party } = access;
  const moved = party === null ? sql`knowledge.party <> ''` : sql`knowledge.party = ''`;
  return sql`knowledge.workspace = ${workspace} and knowledge.label in ${among(labels)}
    and (knowledge.party = ${party ?? ""} or (${moved} and author = ${user}))
    and not exists (
      select 1 from knowledge_sources as behind where behind.entry = knowledge.id and kind <> 'entry' and not exists (
        select 1 from document_forms as form
        where form.document = origin and (aliased = 0 or kind = 'document') and (audience in ${readableBy(access)}) is true))`;
}

export function matching(access: EntryAccess, { statuses, provenances }: Filter): RawBuilder<boolean> {
  // A document that has changed again may have changed back, which only `followSources` can tell.
  const stale = sql`stale = 1 and source_revision = (select documents.revision from knowledge_sources, documents
    where knowledge_sources.entry = knowledge.id and kind = 'source' and documents.id = origin)`;
  const status = sql`case when decided in ('rejected', 'retired') then decided when ${stale} then 'stale'
    when expires_at_ms <= ${access.nowMs} then 'expired' else decided end`;
  const conditions = [
    ...(statuses ? [sql`${status} in ${among(statuses)}`] : []),
    ...(provenances ? [sql`provenance in ${among(provenances)}`] : []),
    openTo(access),
  ];
  return sql`${sql.join(conditions, sql` and `)}`;
}

export async function readEntries(db: Database, access: EntryAccess, ids: string[], filter: Filter): Promise<Known[]> {
  const which = sql<boolean>`knowledge.id in ${among(ids)}`;
  await followSources(db, which);
  // `is true` keeps the planner from walking the workspace.
  const query = sql<{
    record: string;
  }>`select record from knowledge where ${which} and (${matching(access, filter)}) is true`;
  return withDocuments(db, access, (await query.execute(db)).rows);
}

/** The newest first. */
export async function listEntries(db: Database, access: EntryAccess, page: Page): Promise<Known[]> {
  await followSources(db, sql`knowledge.workspace = ${access.workspace}`);
  const { createdAtMs = Number.MAX_SAFE_INTEGER, id = "" } = page.before ?? {};
  const { rows } = await sql<{ record: string }>`
    select record from knowledge where ${matching(access, page)} and (created_at_ms, id) < (${createdAtMs}, ${id})
    order by created_at_ms desc, id desc limit ${page.limit}`.execute(db);
  return withDocuments(db, access, rows);
}

async function withDocuments(db: Database, access: EntryAccess, rows: { record: string }[]): Promise<Known[]> {
  const entries = rows.map(({ record }): Known => ({ ...JSON.parse(record), documents: [] }));
  if (entries.length === 0) return [];
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  const behind = await sql<{ entry: string; id: string; name: string | null; label: string | null }>`
    select entry, origin as id, form.name, (select label from audiences where audiences.id = form.audience) as label
    from knowledge_sources left join document_forms as form
      on form.document = origin and (form.audience in ${readableBy(access)}) is true
    where entry in ${among([...byId.keys()])} and kind <> 'entry'`.execute(db);
  for (const { entry: owner, id, name, label } of behind.rows) {
    const entry = byId.get(owner);
    // The document was closed to this reader between the two queries.
    if (!entry || name === null || label === null) byId.delete(owner);
    else Object.assign(entry, { label: higher(access.labels, entry.label, label) }).documents.push({ id, name });
  }
  return [...byId.values()];
}
