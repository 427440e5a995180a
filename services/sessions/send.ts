import { rewound } from "../../cells/session/ending.ts";
import { openQuestion, type Question, reopen } from "../../cells/session/opening.ts";
import { type SessionMessage, textOf } from "../../cells/session/parts.ts";
import { Fenced } from "../../cells/session/run.ts";
import { storable } from "../../cells/session/storable.ts";
import type { WorkingSet } from "../../cells/session/store.ts";
import { followPolicy } from "../../cells/turn/guards.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import type { Slot } from "../gateway/running.ts";
import { own } from "./access.ts";
import type { Runner } from "./runner.ts";

/** All that a client sends: the history is the server's. `plan` is a message whose plan Agent is to carry out. */
export type Delta = Pick<Question, "id" | "parts" | "wishes"> & {
  after: string | null;
  mode?: Question["mode"] | undefined;
  model?: string | undefined;
  plan?: string | undefined;
};

/** `seq` is the answer's. If it has `started`, a run has taken over the turn and its slot. */
export type Sent = { seq: number; started: boolean };

const maxMessages = 100_000;

export function send(runner: Runner, id: string, delta: Delta, turn: Turn, slot: Slot): Promise<Sent> {
  // Another replica may have taken the same request a moment earlier, which makes this one a retry.
  const attempt = (): Promise<Sent> => merge(runner, id, delta, turn, slot);
  return runner.mailboxes.post(id, () =>
    attempt().catch((error: unknown) => (error instanceof Fenced ? attempt() : Promise.reject(error))),
  );
}

async function merge(runner: Runner, id: string, delta: Delta, turn: Turn, slot: Slot): Promise<Sent> {
  const { store } = runner.parts;
  const [found, [same]] = await Promise.all([
    store.readWorkingSet(id),
    store.readMessages({ session: id, id: delta.id }),
  ]);
  const session = own(found?.session, turn.caller.principal);
  const set = found as WorkingSet;
  const last = set.messages.at(-1);
  if (same) {
    if (same.role !== "user" || storable(textOf(same)) !== storable(textOf(delta)))
      throw stale("The session has another message with this id.", "Give each new message an id of its own.");
    const { work } = session.state;
    const unfinished = last?.seq === same.seq + 1 && (last.status === "failed" || last.status === "interrupted");
    if (!unfinished || !work) return { seq: same.seq + 1, started: false };
    work.setbacks = 0;
    const opened = reopen(turn, set, rewound(last, work.steadyParts));
    followPolicy(turn);
    await runner.start({ turn, opened, notes: set.notes, attended: true }, slot);
    return { seq: last.seq, started: true };
  }
  if (delta.after !== session.state.lastId)
    throw stale(
      `The session has moved on: its last message is ${session.state.lastId ?? "none, so `after` must be null"}.`,
    );
  if (last?.status === "running")
    throw stale("The last turn is still running.", "Wait for it, reconnect to its events, or cancel it.");
  if (session.length >= maxMessages)
    throw new Fault(
      notice("too_large", `A session holds ${maxMessages} messages.`, { recovery: "Start a new session." }),
    );
  if (delta.plan !== undefined) requirePlan(last, delta.plan);
  const { mode = delta.plan ? "agent" : session.mode, model = session.model } = delta;
  const opened = openQuestion(turn, set, { ...delta, mode, model });
  // A question that takes the place of a wait cannot be taken back, since the wait is over.
  await runner.start(
    { turn, opened, notes: set.notes, attended: true, ...(session.status === "idle" && { before: session }) },
    slot,
  );
  return { seq: opened.answer.seq, started: true };
}

function requirePlan(last: SessionMessage | undefined, id: string): void {
  if (last?.id === id && last.parts.some(({ type }) => type === "plan")) return;
  throw new Fault(
    notice("invalid_request", "`plan` must be the session's last message, and that must hold a plan.", {
      param: "plan",
    }),
  );
}

function stale(message: string, recovery?: string): Fault {
  return new Fault(notice("stale_delta", message, recovery ? { recovery } : {}));
}
