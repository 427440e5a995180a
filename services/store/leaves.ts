import type { Database } from "./tables.ts";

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
  workspace: string | null;
  user: string | null;
  model: string | null;
  statement: string;
};

export function listLeaves(db: Database, query: LeafQuery): Promise<LeafListing[]> {
  const conditions = [
    ["position", ">", query.after],
    ["position", "<", query.before],
    ["workspace", "=", query.workspace],
    ["principals.user", "=", query.user],
    ["model", "=", query.model],
    ["kind", "=", query.kind],
    ["at_ms", ">=", query.fromMs],
    ["at_ms", "<", query.toMs],
  ] as const;
  let select = db
    .selectFrom("leaves")
    .leftJoin("principals", "principals.id", "leaves.principal")
    .select(["position", "leaves.id as id", "at_ms as atMs", "kind", "workspace", "user", "model", "statement"]);
  for (const [column, is, value] of conditions) if (value !== undefined) select = select.where(column, is, value);
  return select
    .orderBy("position", query.after === undefined ? "desc" : "asc")
    .limit(query.limit)
    .execute();
}
