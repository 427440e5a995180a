import { sql } from "kysely";
import type { SessionMessage } from "../../../cells/session/parts.ts";
import { isDerivedFrom, openSourceIds, sourceIds } from "../../../cells/session/sources.ts";
import type { Session } from "../../../cells/session/state.ts";
import type { HumanDecision } from "../../../cells/tools/decision.ts";
import { readMessages, writeMessage } from "../sessions/messages.ts";
import { commitSession, deleteSession, findSession } from "../sessions/sessions.ts";
import { dropWords } from "../steps.ts";
import type { Database } from "../tables.ts";
import { type Subject, within } from "./subject.ts";

const rowsAtOnce = 200;

/** A run commits against its session's row, so none can write once that is gone. */
export async function eraseOwnSessions(db: Database, { ids }: Subject): Promise<void> {
  const own = await db.selectFrom("sessions").select("id").where("principal", "in", ids).execute();
  for (const { id } of own) await deleteSession(db, id);
  for (const table of ["notes", "council_definitions"] as const)
    await db.deleteFrom(table).where("principal", "in", ids).execute();
}

/** Takes the person's name and answers from other people's decisions, and from the results that passed them on. */
export async function eraseReplies(db: Database, subject: Subject): Promise<void> {
  const { user } = subject;
  for await (const { id, json } of rowsOf(db, "decisions", subject)) {
    const { answer, decidedBy, ...rest }: HumanDecision = JSON.parse(json);
    const theirs = decidedBy === user;
    if (!theirs && !rest.approvers?.includes(user)) continue;
    if (theirs && answer) await dropWords(db, "session", [rest.session]);
    if (theirs && answer) await rewrite(db, rest.session, (_, messages) => withoutAnswer(messages, id, answer));
    const approvers = rest.approvers?.filter((name) => name !== user) ?? null;
    const record = JSON.stringify({ ...rest, approvers, ...(theirs ? {} : { answer, decidedBy }) });
    await db.updateTable("decisions").set({ record }).where("id", "=", id).where("record", "=", json).execute();
  }
}

function withoutAnswer(messages: SessionMessage[], decision: string, answer: string): SessionMessage[] | undefined {
  for (const message of messages) {
    const asked = message.parts.find((part) => part.type === "approval" && part.decision === decision);
    if (asked?.type !== "approval") continue;
    for (const part of message.parts) {
      if (part.type === "tool_result" && part.callId === asked.callId)
        part.text = part.text.replaceAll(answer, "[erased]");
    }
    return [{ ...message, departures: [] }];
  }
  return undefined;
}

/**
 * Removes what was made from any document that is gone, and that its owner is therefore no longer shown. That takes in
 * the documents that the person deleted earlier, whose uploader nothing records.
 */
export async function eraseQuotations(db: Database, subject: Subject): Promise<void> {
  for await (const { id, json } of rowsOf(db, "sessions", subject)) {
    const gone = await goneAmong(db, sourceIds(JSON.parse(json).sources));
    if (gone.size > 0) await rewrite(db, id, (session, messages) => withoutSources(session, messages, gone));
  }
  for (const table of ["notes", "decisions"] as const) {
    for await (const { id, json } of rowsOf(db, table, subject)) {
      if ((await goneAmong(db, JSON.parse(json).sources)).size > 0)
        await db.deleteFrom(table).where("id", "=", id).execute();
    }
  }
}

function withoutSources(session: Session, messages: SessionMessage[], gone: Set<string>): SessionMessage[] | undefined {
  const { state } = session;
  const derived = (seq: number): boolean => isDerivedFrom(state.sources, gone, seq);
  const quoting = messages.filter(
    ({ role, seq, parts }) =>
      (role === "assistant" || state.council) && derived(seq) && parts.some(({ type }) => type !== "withheld"),
  );
  const inUse = openSourceIds(state.sources).some((id) => gone.has(id));
  if (quoting.length === 0 && !inUse) return undefined;
  for (const message of quoting) Object.assign(message, { parts: [{ type: "withheld" }], departures: [] });
  if (state.summary && derived(state.summary.madeAt)) state.summary.text = "";
  // They hold values from the documents. The next relay makes again those that are still needed.
  state.aliases = [];
  if (!inUse) return quoting;
  for (const span of state.sources) if (gone.has(span.id)) span.to ??= session.length;
  state.work = undefined;
  if (state.council)
    Object.assign(state.council, { open: {}, queue: [] }, session.status !== "idle" && { status: "cancelled" });
  const last = messages.at(-1);
  if (session.status === "idle" || !last) return quoting;
  Object.assign(session, { status: "idle", owner: null, wakeAtMs: null });
  last.status = "cancelled";
  return [...new Set([...quoting, last])];
}

/** `edit` changes the session in place, and returns the messages to save, or nothing to leave all as it is. */
async function rewrite(
  db: Database,
  id: string,
  edit: (session: Session, messages: SessionMessage[]) => SessionMessage[] | undefined,
): Promise<void> {
  for (let saved = false; !saved; ) {
    const session = await findSession(db, id);
    const messages = session && edit(session, await readMessages(db, { session: id, from: 0 }));
    if (!session || !messages) return;
    // A commit would withdraw the decision that it waits for.
    saved = await (session.status === "waiting"
      ? saveWaiting(db, session, messages)
      : commitSession(db, { session, messages }));
  }
}

function saveWaiting(db: Database, { id, revision, state }: Session, messages: SessionMessage[]): Promise<boolean> {
  return db.transaction().execute(async (transaction) => {
    const { numUpdatedRows } = await transaction
      .updateTable("sessions")
      .set({ revision: revision + 1, state: JSON.stringify(state) })
      .where("id", "=", id)
      .where("revision", "=", revision)
      .executeTakeFirstOrThrow();
    if (numUpdatedRows > 0) for (const message of messages) await writeMessage(transaction, id, message);
    return numUpdatedRows > 0;
  });
}

export async function goneAmong(db: Database, ids: string[]): Promise<Set<string>> {
  const gone = new Set(ids);
  if (gone.size === 0) return gone;
  for (const table of ["documents", "knowledge"] as const)
    for (const { id } of await db.selectFrom(table).select("id").where("id", "in", ids).execute()) gone.delete(id);
  return gone;
}

async function* rowsOf(
  db: Database,
  table: "sessions" | "notes" | "decisions",
  subject: Subject,
): AsyncGenerator<{ id: string; json: string }> {
  const column = sql.ref(table === "sessions" ? "state" : "record");
  const which =
    table === "notes" ? sql`principal in (select id from principals where ${within(subject)})` : within(subject);
  for (let after: string | undefined = ""; after !== undefined; ) {
    const { rows }: { rows: { id: string; json: string }[] } = await sql<{ id: string; json: string }>`
      select id, ${column} as json from ${sql.table(table)}
      where id > ${after} and ${which} order by id limit ${rowsAtOnce}`.execute(db);
    yield* rows;
    after = rows.at(-1)?.id;
  }
}
