import { sql } from "kysely";
import type { Session } from "../../../cells/session/state.ts";
import type { HumanDecision } from "../../../cells/tools/decision.ts";
import type { Database, Tables } from "../tables.ts";

export function rowOf(decision: HumanDecision): Tables["decisions"] {
  const { id, session, workspace, principal, status, binding, scope = null, approvers, expiresAtMs } = decision;
  return {
    id,
    session,
    workspace,
    principal,
    status,
    binding,
    scope,
    shared: approvers ? 1 : 0,
    expires_at_ms: expiresAtMs,
    record: JSON.stringify(decision),
  };
}

function decisionOf({ record, status }: Pick<Tables["decisions"], "record" | "status">): HumanDecision {
  const decision: HumanDecision = { ...JSON.parse(record), status };
  return status === "pending" && decision.expiresAtMs <= Date.now() ? { ...decision, status: "expired" } : decision;
}

export async function findDecision(db: Database, id: string): Promise<HumanDecision | undefined> {
  const row = await db.selectFrom("decisions").select(["record", "status"]).where("id", "=", id).executeTakeFirst();
  return row && decisionOf(row);
}

/** A principal's own, or with `shared` those in the workspace that name approvers. Pending ones first, then the newest. */
export async function listDecisions(
  db: Database,
  of: { principal: string } | { shared: string },
  page: { offset: number; limit: number },
): Promise<HumanDecision[]> {
  const all = db.selectFrom("decisions").select(["record", "status"]);
  const rows = await ("shared" in of
    ? all.where("workspace", "=", of.shared).where("shared", "=", 1)
    : all.where("principal", "=", of.principal)
  )
    .orderBy(sql`status = 'pending'`, "desc")
    .orderBy("id", "desc")
    .limit(page.limit)
    .offset(page.offset)
    .execute();
  return rows.map(decisionOf);
}

export async function countPendingDecisions(db: Database): Promise<number> {
  const { count } = await db
    .selectFrom("decisions")
    .select(({ fn }) => fn.countAll<number>().as("count"))
    .where("status", "=", "pending")
    .where("expires_at_ms", ">", Date.now())
    .executeTakeFirstOrThrow();
  return Number(count);
}

/** Of two people who decide at once, the first does. Its session is due from then on. */
export function settleDecision(db: Database, decision: HumanDecision): Promise<boolean> {
  return db.transaction().execute(async (transaction) => {
    // The session's row first, as in every commit, so that no two wait for each other.
    const waiting = await transaction
      .updateTable("sessions")
      .set({ status: "waiting" })
      .where("id", "=", decision.session)
      .where("status", "=", "waiting")
      .returning("id")
      .executeTakeFirst();
    const settled =
      waiting &&
      (await transaction
        .updateTable("decisions")
        .set(rowOf(decision))
        .where("id", "=", decision.id)
        .where("status", "=", "pending")
        .where("expires_at_ms", ">", Date.now())
        .returning("id")
        .executeTakeFirst());
    if (settled)
      await transaction.updateTable("sessions").set({ wake_at_ms: 0 }).where("id", "=", decision.session).execute();
    return settled !== undefined;
  });
}

export async function withdrawApproval(db: Database, id: string): Promise<void> {
  await db
    .updateTable("decisions")
    .set({ status: "withdrawn" })
    .where("id", "=", id)
    .where("status", "=", "approved")
    .execute();
}

export async function findApproval(
  db: Database,
  session: Pick<Session, "id" | "principal">,
  binding: string,
  nowMs: number,
): Promise<string | undefined> {
  const row = await db
    .selectFrom("decisions")
    .select("id")
    .where("principal", "=", session.principal)
    .where("binding", "=", binding)
    .where("status", "=", "approved")
    .where("expires_at_ms", ">", nowMs)
    .where((is) =>
      is.or([is("scope", "=", "untilChanged"), is.and([is("scope", "=", "session"), is("session", "=", session.id)])]),
    )
    .executeTakeFirst();
  return row?.id;
}

/** Nothing waits for them any longer. */
export async function closePending(db: Database, session: string): Promise<void> {
  await db
    .updateTable("decisions")
    .set({ status: sql`case when expires_at_ms <= ${Date.now()} then 'expired' else 'withdrawn' end` })
    .where("session", "=", session)
    .where("status", "=", "pending")
    .execute();
}
