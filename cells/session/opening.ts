// How a question enters a session, and how the work on one is taken up again.

import { screen } from "../guard/untrusted.ts";
import type { Mode } from "../tools/gate.ts";
import { checkPrompt, followPolicy, raiseLabel, taint } from "../turn/guards.ts";
import type { Turn } from "../turn/turn.ts";
import { labelOfText } from "../workspace/masking.ts";
import { committedText } from "./commitment.ts";
import type { SessionMessage, SessionPart } from "./parts.ts";
import { workspaceOf } from "./run.ts";
import type { Session, Wishes, Work } from "./state.ts";
import type { WorkingSet } from "./store.ts";

export type Question = { id: string; mode: Mode; model: string; parts: SessionPart[]; wishes?: Wishes };

/** What a run starts from, and commits first. */
export type Opened = {
  session: Session;
  history: SessionMessage[];
  question: SessionMessage;
  answer: SessionMessage;
  changed: SessionMessage[];
};

const titleChars = 80;

/** Labels and checks a new question. It throws before anything of it is stored. */
export function openQuestion(
  turn: Turn,
  set: WorkingSet,
  { id, mode, model, parts: given, wishes = {} }: Question,
): Opened {
  const { cell, caller } = turn;
  followPolicy(turn);
  const workspace = workspaceOf({ turn });
  const session = continued(turn, set);
  for (const part of [...given, { text: wishes.system ?? "" }])
    if ("text" in part) raiseLabel(turn, "marking", labelOfText(cell, workspace, part.text, turn.label));
  followPolicy(turn);
  const typed = given.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  const suspectQuestion = checkPrompt(turn, [typed, wishes.system ?? ""]);
  const parts = given.map((part): SessionPart => {
    if (part.type !== "text" && !("peer" in part)) taint(turn, "attachment");
    if (part.type !== "file") return part;
    const { text, withheld } = screen(part.text);
    turn.withheld += withheld;
    return { ...part, text };
  });
  const messageOf = (role: SessionMessage["role"], seq: number): SessionMessage => ({
    id: role === "user" ? id : cell.newId(),
    role,
    parts: role === "user" ? parts : [],
    status: role === "user" ? "completed" : "running",
    mode,
    label: turn.label,
    model: null,
    provider: null,
    route: null,
    degraded: false,
    receipt: role === "user" ? null : turn.id,
    receipts: role === "user" ? [] : [turn.id],
    rating: null,
    audited: wishes.audit,
    createdAtMs: cell.nowMs(),
    seq,
    rewinds: [],
  });
  const [question, answer] = [messageOf("user", session.length), messageOf("assistant", session.length + 1)];
  commitTo(turn, question);
  const work: Work = {
    model,
    key: caller.key,
    ceiling: caller.principal.ceiling,
    groups: caller.principal.groups,
    neverDegrade: caller.neverDegrade ?? false,
    suspectQuestion,
    wishes,
    iterations: 0,
    prebound: 0,
    found: [],
    taintedAtCall: false,
    steadyParts: 0,
    setbacks: 0,
  };
  Object.assign(session.state, { work, lastId: answer.id, tainted: turn.taints.length > 0 });
  session.length += 2;
  session.title ??=
    [
      ...typed
        .trim()
        .replace(/\s+/g, " ")
        .slice(0, 2 * titleChars),
    ]
      .slice(0, titleChars)
      .join("") || null;
  return { session, history: set.messages, question, answer, changed: [...putAway(set.messages), question, answer] };
}

/** `answer` is the last message as the work is to find it. */
export function reopen(turn: Turn, set: WorkingSet, answer: SessionMessage): Opened {
  const session = continued(turn, set);
  const question = set.messages.at(-2) as SessionMessage;
  commitTo(turn, question);
  const resumed = { ...answer, status: "running" as const, receipt: turn.id, receipts: [...answer.receipts, turn.id] };
  return {
    session,
    history: set.messages.slice(0, -2),
    question,
    answer: resumed,
    changed: [resumed],
  };
}

function commitTo(turn: Turn, { seq, parts }: SessionMessage): void {
  turn.input = turn.cell.saltedDigest(committedText(parts));
  if (turn.session) turn.session.message = seq;
}

/** The turn takes on the session's label, taint, aliases and chain. */
function continued(turn: Turn, { session: stored, previous }: WorkingSet): Session {
  const session = structuredClone(stored);
  const { state } = session;
  if (state.label !== null) raiseLabel(turn, "session", state.label);
  if (state.tainted) taint(turn, "history");
  state.chain = { receipt: turn.id, previous };
  turn.session = { id: session.id, previous: previous?.hash ?? null, previousId: previous?.id };
  turn.aliases = state.aliases;
  turn.caller.session = session.id;
  return session;
}

/** The last turn gives up its attachments' bytes, and stops waiting if it was. */
function putAway(messages: SessionMessage[]): SessionMessage[] {
  const [question, answer] = [messages.at(-2), messages.at(-1)];
  const heavy = question?.parts.some((part) => part.type === "attachment" && part.url) ? question : undefined;
  const parts = heavy?.parts.map((part) => (part.type === "attachment" ? { ...part, url: undefined } : part)) ?? [];
  return [
    ...(heavy ? [{ ...heavy, parts }] : []),
    ...(answer?.status === "waiting" ? [{ ...answer, status: "cancelled" as const }] : []),
  ];
}
