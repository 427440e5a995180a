import { sql } from "kysely";
import { councilPrefix } from "../../../cells/council/state.ts";
import type { SessionMessage } from "../../../cells/session/parts.ts";
import { openSourceIds } from "../../../cells/session/sources.ts";
import type { Session } from "../../../cells/session/state.ts";
import { storable } from "../../../cells/session/storable.ts";
import type { SessionCommit, WorkingSet } from "../../../cells/session/store.ts";
import { inChunks } from "../chunks.ts";
import { erasedAmong, isErased } from "../erase/tombstones.ts";
import { notMoving } from "../moving/custody.ts";
import type { Database } from "../tables.ts";
import { closePending, rowOf } from "./decisions.ts";
import { readMessages, writeMessage } from "./messages.ts";
import { addNote, listNotes } from "./notes.ts";

export type SessionListing = Pick<
  Session,
  "id" | "title" | "mode" | "model" | "status" | "length" | "createdAtMs" | "updatedAtMs"
>;

export type Settings = { [Key in "title" | "mode" | "model"]?: Session[Key] | undefined };

export type Due = Pick<Session, "id" | "owner">;

const listed = [
  "sessions.id as id",
  "title",
  "mode",
  "model",
  "status",
  "length",
  "created_at_ms as createdAtMs",
  "updated_at_ms as updatedAtMs",
] as const;

export async function createSession(db: Database, session: Session): Promise<void> {
  if (await isErased(db, session.principal)) throw new Error("Its owner has been erased.");
  const { user: _, state, wakeAtMs, createdAtMs, updatedAtMs, ...row } = session;
  await db
    .insertInto("sessions")
    .values({
      ...row,
      label: state.label,
      wake_at_ms: wakeAtMs,
      created_at_ms: createdAtMs,
      updated_at_ms: updatedAtMs,
      state: JSON.stringify(state),
    })
    .execute();
}

export async function findSession(db: Database, id: string): Promise<Session | undefined> {
  const row = await db
    .selectFrom("sessions")
    .innerJoin("principals", "principals.id", "sessions.principal")
    .select([
      ...listed,
      "principal",
      "sessions.workspace as workspace",
      "user",
      "owner",
      "wake_at_ms as wakeAtMs",
      "revision",
      "state",
    ])
    .where("sessions.id", "=", id)
    .executeTakeFirst();
  return row && { ...row, state: JSON.parse(row.state) };
}

/** It may be read across another's commit. The commit that follows it then fails on its revision. */
export async function readWorkingSet(db: Database, id: string): Promise<WorkingSet | undefined> {
  const session = await findSession(db, id);
  if (!session) return undefined;
  const { summary, chain } = session.state;
  const leaf =
    chain.receipt &&
    (await db.selectFrom("leaves").select(["id", "hash"]).where("id", "=", chain.receipt).executeTakeFirst());
  const messages = await readMessages(db, { session: id, from: summary?.through ?? 0, to: session.length });
  return {
    session,
    messages,
    notes: await listNotes(db, session.principal),
    previous: leaf ? { id: leaf.id, hash: leaf.hash.toString("hex") } : chain.previous,
  };
}

/** A run may have read a document just before it was erased, and not have saved that yet. */
async function bringsErasedSource(db: Database, { id, state }: Session): Promise<boolean> {
  const erased = await erasedAmong(db, openSourceIds(state.sources));
  if (erased.length === 0) return false;
  const saved = openSourceIds((await findSession(db, id))?.state.sources ?? []);
  return erased.some((source) => !saved.includes(source));
}

export async function commitSession(
  db: Database,
  { session, messages, decision, note }: SessionCommit,
): Promise<boolean> {
  const { id, revision, status, owner, length } = session;
  if (await bringsErasedSource(db, session)) return false;
  const title = session.title && storable(session.title);
  return db.transaction().execute(async (transaction) => {
    const claimed = await transaction
      .updateTable("sessions")
      .set({
        revision: revision + 1,
        status,
        owner,
        length,
        label: session.state.label,
        wake_at_ms: session.wakeAtMs,
        updated_at_ms: session.updatedAtMs,
        state: JSON.stringify(session.state),
      })
      // The first question names a session that has no name. One that is taken back leaves none behind.
      .set(({ fn, val }) => ({ title: length === 0 ? title : fn.coalesce("title", val(title)) }))
      .where("id", "=", id)
      .where("revision", "=", revision)
      .returning("id")
      .executeTakeFirst();
    if (!claimed) return false;
    if (messages.length === 0)
      await transaction.deleteFrom("messages").where("session", "=", id).where("seq", ">=", length).execute();
    for (const message of messages) await writeMessage(transaction, id, message);
    await closePending(transaction, id);
    if (decision) await transaction.insertInto("decisions").values(rowOf(decision)).execute();
    if (note) await addNote(transaction, session.principal, note);
    return true;
  });
}

export async function configureSession(db: Database, id: string, settings: Settings): Promise<void> {
  await db
    .updateTable("sessions")
    .set({ ...settings, id })
    .where("id", "=", id)
    .execute();
}

/** The latest first. */
export function listSessions(
  db: Database,
  principal: string,
  { titled, ...page }: { offset: number; limit: number; titled?: { text: string; labels: string[] } | undefined },
): Promise<(SessionListing & { label: string | null })[]> {
  return db
    .selectFrom("sessions")
    .select([...listed, "label"])
    .where("principal", "=", principal)
    .where("model", "not like", `${councilPrefix}%`)
    .$if(titled !== undefined, (all) =>
      all
        .where(sql<boolean>`replace(lower(title), lower(${titled?.text}), '') <> lower(title)`)
        // A title that its owner may not see must not be found by guessing either.
        .where((is) => is.or([is("label", "is", null), is("label", "in", titled?.labels ?? [])])),
    )
    .orderBy("updated_at_ms", "desc")
    .orderBy("id")
    .limit(page.limit)
    .offset(page.offset)
    .execute();
}

/** The salts of its receipts go with it, so that their digests no longer confirm a guess at what was said. */
export function deleteSession(db: Database, id: string): Promise<void> {
  return db.transaction().execute(async (transaction) => {
    await transaction.deleteFrom("sessions").where("id", "=", id).execute();
    await transaction.deleteFrom("decisions").where("session", "=", id).execute();
    const messages = await transaction.deleteFrom("messages").where("session", "=", id).returning("details").execute();
    await dropSaltsOf(transaction, messages);
  });
}

export function dropSaltsOf(db: Database, messages: { details: string }[]): Promise<void> {
  const receipts = messages.flatMap(({ details }) => (JSON.parse(details) as SessionMessage).receipts);
  return inChunks(receipts, (ids) => db.updateTable("leaves").set({ salts: null }).where("id", "in", ids).execute());
}

/** All that have an owner, and up to `limit` whose wait is over. */
export async function dueSessions(db: Database, nowMs: number, limit: number): Promise<Due[]> {
  const all = db.selectFrom("sessions").select(["id", "owner"]).where(notMoving);
  return [
    ...(await all.where("owner", "is not", null).execute()),
    ...(await all.where("wake_at_ms", "<=", nowMs).orderBy("wake_at_ms").limit(limit).execute()),
  ];
}

export async function missingSessions(db: Database, ids: string[]): Promise<string[]> {
  const missing = new Set(ids);
  await inChunks(ids, async (chunk) => {
    for (const { id } of await db.selectFrom("sessions").select("id").where("id", "in", chunk).execute())
      missing.delete(id);
  });
  return [...missing];
}

export async function oldSessions(db: Database, workspace: string, beforeMs: number, limit: number): Promise<string[]> {
  const rows = await db
    .selectFrom("sessions")
    .select("id")
    .where("workspace", "=", workspace)
    .where("updated_at_ms", "<", beforeMs)
    .where("status", "!=", "running")
    .where(notMoving)
    .limit(limit)
    .execute();
  return rows.map(({ id }) => id);
}
