// What was under way at the backup may have gone on since, so none of it is taken up again.
import { noticePart } from "../../cells/session/ending.ts";
import type { Session } from "../../cells/session/state.ts";
import { notice } from "../../cells/turn/notice.ts";
import type { Leaf, Log } from "../store/log.ts";
import { withdrawApproval } from "../store/sessions/decisions.ts";
import { readMessages } from "../store/sessions/messages.ts";
import { commitSession, findSession } from "../store/sessions/sessions.ts";
import type { Database } from "../store/tables.ts";
import { closeCrashedTurns, ownersOfOpenTurns } from "../store/turns.ts";

export type Settled = { closedTurns: number; stoppedRuns: number; voidedDecisions: number };

const stopped = notice("internal", "The cell was restored from a backup that was taken during this run.", {
  recovery: "The run may have done more than is shown here. Check what took effect before you ask for it again.",
});

export async function settle(db: Database, log: Log): Promise<Settled> {
  const crashed: Leaf[] = [];
  await log.commit(db, async (transaction) => {
    for (const owner of await ownersOfOpenTurns(transaction))
      crashed.push(...(await closeCrashedTurns(transaction, owner)));
    return crashed;
  });
  await db.deleteFrom("leases").execute();
  // Signing out leaves no record to carry forward.
  await db.deleteFrom("sign_ins").execute();
  const before = await countUsable(db);
  // A standing approval may have been withdrawn since.
  await db
    .updateTable("decisions")
    .set({ status: "withdrawn" })
    .where((is) => is("status", "=", "pending").or(is("status", "=", "approved").and("scope", "!=", "once")))
    .execute();
  const unfinished = await db.selectFrom("sessions").select("id").where("status", "!=", "idle").execute();
  for (const { id } of unfinished) await stopRun(db, (await findSession(db, id)) as Session);
  return {
    closedTurns: crashed.length,
    stoppedRuns: unfinished.length,
    voidedDecisions: before - (await countUsable(db)),
  };
}

async function countUsable(db: Database): Promise<number> {
  const usable = db.selectFrom("decisions").where("status", "in", ["pending", "approved"]);
  return (await usable.select(({ fn }) => fn.countAll<number>().as("count")).executeTakeFirstOrThrow()).count;
}

async function stopRun(db: Database, session: Session): Promise<void> {
  const { work, council } = session.state;
  const members = Object.values(council?.open ?? {}).map(({ saved }) => saved?.session.state.work);
  for (const waiter of [work, council, ...members]) if (waiter?.decision) await withdrawApproval(db, waiter.decision);
  if (council) Object.assign(council, { status: "failed", notice: stopped, queue: [], open: {}, decision: undefined });
  const last = council ? [] : await readMessages(db, { session: session.id, from: session.length - 1 });
  const messages = last.map((answer) => ({
    ...answer,
    status: "failed" as const,
    parts: [...answer.parts, noticePart(stopped)],
    rewinds: [...answer.rewinds, answer.parts.length],
  }));
  // The taint has a person asked before the model, told to go on, repeats a consequence.
  const state = { ...session.state, work: undefined, tainted: true };
  await commitSession(db, { session: { ...session, status: "idle", owner: null, wakeAtMs: null, state }, messages });
}
