import { sql } from "kysely";
import type { SessionMessage } from "../../../cells/session/parts.ts";
import { storable } from "../../../cells/session/storable.ts";
import type { Database } from "../tables.ts";

/** Messages from `from` up to `to`, or the one with this id. */
export type MessageQuery = { session: string } & ({ from: number; to?: number | undefined } | { id: string });

export type Rating = { session: string; message: string; rating: "up" | "down" } & Pick<
  SessionMessage,
  "model" | "provider" | "receipt"
>;

/** JSONB takes neither NUL nor half of a surrogate pair, and both stores are to hold the same. */
const storableJson = (value: unknown): string =>
  JSON.stringify(value, (_, each: unknown) => (typeof each === "string" ? storable(each) : each));

export async function readMessages(db: Database, query: MessageQuery): Promise<SessionMessage[]> {
  const all = db
    .selectFrom("messages")
    .select(["seq", "id", "details", "rating", sql<string>`cast(parts as text)`.as("parts")])
    .where("session", "=", query.session);
  const wanted =
    "id" in query
      ? all.where("id", "=", query.id)
      : all.where("seq", ">=", query.from).where("seq", "<", query.to ?? Number.MAX_SAFE_INTEGER);
  return (await wanted.orderBy("seq").execute()).map(({ details, parts, ...row }) => ({
    ...row,
    ...JSON.parse(details),
    parts: JSON.parse(parts),
  }));
}

/** A rating is its reader's, and no step of a run overwrites it. */
export async function writeMessage(
  db: Database,
  session: string,
  { seq, id, parts, rating: _, ...details }: SessionMessage,
): Promise<void> {
  await db
    .insertInto("messages")
    .values({ session, seq, id, parts: storableJson(parts), details: JSON.stringify(details), rating: null })
    .onConflict((conflict) =>
      conflict
        .columns(["session", "seq"])
        .doUpdateSet(({ ref }) => ({ parts: ref("excluded.parts"), details: ref("excluded.details") })),
    )
    .execute();
}

export async function rateMessage(
  db: Database,
  session: string,
  seq: number,
  rating: SessionMessage["rating"],
): Promise<void> {
  await db.updateTable("messages").set({ rating }).where("session", "=", session).where("seq", "=", seq).execute();
}

export async function listRatings(db: Database, principal: string, limit: number): Promise<Rating[]> {
  const rows = await db
    .selectFrom("sessions")
    .innerJoin("messages", "messages.session", "sessions.id")
    .select(["session", "messages.id as message", "rating", "details"])
    .where("principal", "=", principal)
    .where("rating", "is not", null)
    .orderBy("messages.id", "desc")
    .limit(limit)
    .execute();
  return rows.map(({ details, rating, ...row }) => {
    const { model, provider, receipt }: SessionMessage = JSON.parse(details);
    return { ...row, rating: rating as Rating["rating"], model, provider, receipt };
  });
}
