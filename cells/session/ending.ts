// How a run leaves its session. The receipt is on disk first, then the message, and only then is anyone told.

import type { HumanDecision } from "../tools/decision.ts";
import { Fault, type Notice, type NoticeCode } from "../turn/notice.ts";
import { closeRecord, recordFailure } from "../turn/record.ts";
import { committedText } from "./commitment.ts";
import type { SessionMessage, SessionPart } from "./parts.ts";
import { commit, Fenced, type Run } from "./run.ts";
import type { Session } from "./state.ts";

export type Ending = { status: "completed" | "exhausted" | "waiting"; parts: SessionPart[]; decision?: HumanDecision };

/** An Agent run waits these out, twice as long each time. */
const passing: NoticeCode[] = ["model_unavailable", "overloaded", "rate_limited", "residency_unsatisfiable"];
export const maxSetbacks = 6;

export async function endRun(run: Run, { status, parts, decision }: Ending): Promise<void> {
  const { turn, work } = run;
  const answer = { ...run.answer, status, parts: [...run.answer.parts, ...parts] };
  turn.output = turn.cell.saltedDigest(committedText(answer.parts));
  await closeRecord(turn, decision ? "waiting" : "completed");
  if (!decision) return leave(run, answer, { state: { ...run.session.state, work: undefined } });
  const state = {
    ...run.session.state,
    work: { ...work, decision: decision.id, steadyParts: answer.parts.length, setbacks: 0 },
  };
  await leave(run, answer, { status: "waiting", wakeAtMs: decision.expiresAtMs, state }, decision);
}

export async function failRun(run: Run, error: unknown): Promise<void> {
  const { turn, work, answer } = run;
  const { signal } = turn.caller;
  if (answer.parts.length > 0) turn.output ??= turn.cell.saltedDigest(committedText(answer.parts));
  const told = await recordFailure(turn, error);
  if (error instanceof Fenced) return;
  if (turn.record !== "closed") withoutReceipt(answer);
  if (signal.aborted && !(signal.reason instanceof Fault))
    return leave(run, { ...answer, status: "cancelled" }, { state: { ...run.session.state, work: undefined } });
  // A council recovers its members itself.
  const durable = answer.mode === "agent" && !work.seat;
  if (run.before && answer.parts.length === 0 && run.attended() && !(durable && signal.aborted))
    return takeBack(run, run.before, told);
  if (!durable || !passing.includes(told.code) || work.setbacks >= maxSetbacks)
    return leave(run, { ...answer, status: "failed", parts: [...answer.parts, noticePart(told)] }, {});
  const wakeAtMs = turn.cell.nowMs() + (signal.aborted ? 0 : 1000 * 2 ** work.setbacks++);
  await leave(run, rewound(answer, work.steadyParts), { status: "waiting", wakeAtMs });
}

export function noticePart({ code, message, recovery }: Notice): SessionPart {
  return { type: "notice", code, message, recovery };
}

/** Without what came after its last finished step. */
export function rewound(answer: SessionMessage, steadyParts: number): SessionMessage {
  return {
    ...answer,
    status: "running",
    parts: answer.parts.slice(0, steadyParts),
    rewinds: [...answer.rewinds, steadyParts],
  };
}

function withoutReceipt(answer: SessionMessage): void {
  answer.receipts = answer.receipts.slice(0, -1);
  answer.receipt = answer.receipts.at(-1) ?? null;
}

async function leave(
  run: Run,
  answer: SessionMessage,
  change: Partial<Session>,
  decision?: HumanDecision,
): Promise<void> {
  const session: Session = { ...run.session, status: "idle", owner: null, wakeAtMs: null, ...change };
  session.state.label = run.turn.label;
  await commit(run, { session, messages: [answer], decision });
  run.answer = answer;
}

/** A turn that is refused before it has said anything leaves the session as it was, so the client's `after` stays good. */
async function takeBack(run: Run, before: Session, told: Notice): Promise<void> {
  const { revision, state } = run.session;

  const session = { ...before, revision, state: { ...before.state, chain: state.chain } };
  if (!(await run.store.commitSession({ session, messages: [] }))) return;
  run.refusal = told;
}
