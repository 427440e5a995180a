import { type Kysely, sql } from "kysely";
import type { Database, Dialect } from "./tables.ts";

export type LeafQuery = {
  /** Positions, both left out. With `after` the oldest come first, and otherwise the newest. */
  after?: number | undefined;
  before?: number | undefined;
  limit: number;
  workspace?: string | undefined;
  user?: string | undefined;
  model?: string | undefined;
  /** A turn's outcome, or an action's name. */
  kind?: string | undefined;
  /** The first is included, the second is not. */
  fromMs?: number | undefined;
  toMs?: number | undefined;
};

export type LeafListing = {
  position: number;
  id: string;
  atMs: number;
  kind: string;
  principal: string | null;
  workspace: string | null;
  user: string | null;
  model: string | null;
  statement: string;
};

/** Both ends are left out. */
export type LeafSpan = { after: number; before: number };

const uncommon = sql<boolean>`kind <> 'completed'`;

/** Each grows at few places, so a commit writes few more pages. */
export async function indexLeaves({ schema }: Kysely<unknown>): Promise<void> {
  const on = (column: string): ReturnType<typeof schema.createIndex> =>
    schema.createIndex(`leaves_by_${column}`).on("leaves").columns([column, "position"]);
  for (const index of [on("at_ms"), on("principal"), on("model"), on("kind").where(uncommon)]) await index.execute();
}

/** The positions that hold a period. A turn is logged when it ends, so the log is only roughly in order of time. */
export async function leafSpan(db: Database, { fromMs, toMs }: Pick<LeafQuery, "fromMs" | "toMs">): Promise<LeafSpan> {
  if (fromMs === undefined && toMs === undefined) return { after: -1, before: Number.MAX_SAFE_INTEGER };
  // A sum keeps the planner from walking the table in order of position, here and below.
  const { first, last } = await db
    .selectFrom("leaves")
    .select([sql<number | null>`min(position + 0)`.as("first"), sql<number | null>`max(position + 0)`.as("last")])
    .where("at_ms", ">=", fromMs ?? 0)
    .where("at_ms", "<", toMs ?? Number.MAX_SAFE_INTEGER)
    .executeTakeFirstOrThrow();
  return { after: (first ?? 0) - 1, before: (last ?? -1) + 1 };
}

export async function listLeaves(db: Database, query: LeafQuery): Promise<LeafListing[]> {
  const { after, before, workspace, user, kind } = query;
  const span = await leafSpan(db, after === undefined || before === undefined ? query : {});
  const conditions = [
    ["position", ">", Math.max(span.after, after ?? -1)],
    ["position", "<", Math.min(span.before, before ?? Infinity)],
    ["model", "=", query.model],
    ["kind", "=", kind],
    [sql`at_ms + 0`, ">=", query.fromMs],
    [sql`at_ms + 0`, "<", query.toMs],
  ] as const;
  const order = after === undefined ? "desc" : "asc";
  let found = db.selectFrom("leaves").select("position");
  for (const [column, is, value] of conditions) if (value !== undefined) found = found.where(column, is, value);
  if (kind !== undefined && kind !== "completed") found = found.where(uncommon);
  if (workspace !== undefined || user !== undefined) {
    let people = db.selectFrom("principals").select("id");
    if (workspace !== undefined) people = people.where("workspace", "=", workspace);
    if (user !== undefined) people = people.where("principals.user", "=", user);
    found = found.where("principal", "in", people);
  }
  return db
    .selectFrom("leaves")
    .leftJoin("principals", "principals.id", "leaves.principal")
    .select(listed)
    .where("position", "in", found.orderBy("position", order).limit(query.limit))
    .orderBy("position", order)
    .execute();
}

const listed = [
  "position",
  "leaves.id as id",
  "at_ms as atMs",
  "kind",
  "principal",
  "workspace",
  "user",
  "model",
  "statement",
] as const;

/** All that is stored of a stretch of the log, with the hashes in hex, since a text costs less to make than a buffer. */
export function readLeaves(
  db: Database,
  dialect: Dialect,
  { after, before }: LeafSpan,
): Promise<(LeafListing & { hash: string })[]> {
  return db
    .selectFrom("leaves")
    .leftJoin("principals", "principals.id", "leaves.principal")
    .select(listed)
    .select(
      (dialect === "sqlite" ? sql<string>`lower(hex(leaves.hash))` : sql<string>`encode(leaves.hash, 'hex')`).as(
        "hash",
      ),
    )
    .where("position", ">", after)
    .where("position", "<", before)
    .orderBy("position")
    .execute();
}
