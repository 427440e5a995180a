import type { KnowledgePort } from "../knowledge/entry.ts";
import type { Workspace } from "../policy/policy.ts";
import type { ToolServers } from "../tools/servers.ts";
import { Fault, type Notice, notice } from "../turn/notice.ts";
import type { Turn } from "../turn/turn.ts";
import type { Library, Reader } from "../workspace/library.ts";
import type { BuiltIn } from "./built-in.ts";
import type { SessionMessage } from "./parts.ts";
import type { Note, Session, Work } from "./state.ts";
import type { SessionCommit, SessionPort } from "./store.ts";

export type RunPorts = {
  store: SessionPort;
  library: Library;
  servers: ToolServers;
  /** The product's own operations, as tools of the server `cloister`. */
  operations?: BuiltIn[] | undefined;
  knowledge?: KnowledgePort | undefined;
};

/** One stretch of work on a session's last message, by the one process that owns it now. It is one turn, with one receipt. */
export type Run = RunPorts & {
  turn: Turn;
  session: Session;
  work: Work;
  /** The messages between the summary and the question. */
  history: SessionMessage[];
  question: SessionMessage;
  answer: SessionMessage;
  notes: Note[];
  /** The administrators' text, which takes the place of the policy's. */
  instructions?: string | null | undefined;
  /** The texts of the entries of knowledge that were bound for this question. */
  known?: string[];
  /** Also those that the asker may not read now. */
  noteCount: number;
  /** What a model's refusal has shown of its context. */
  roomChars: number;
  /** The session before this question, where the question is new. */
  before: Session | undefined;
  /** Set if the question was taken back. */
  refusal?: Notice;
  /** Whether a client is waiting for it. */
  attended(): boolean;
  /** The session's sources that the asker may not read now. */
  unreadable: ReadonlySet<string>;
  /** Tells those who are watching that `answer` has grown. */
  changed(): void;
};

/** One that nobody waits for or watches. */
export function beginRun(
  ports: RunPorts,
  turn: Turn,
  { session, history, question, answer }: Pick<Run, "session" | "history" | "question" | "answer">,
  notes: Note[] = [],
): Run {
  const work = session.state.work as Work;
  const unwatched = { before: undefined, attended: (): boolean => false, changed(): void {} };
  return {
    ...ports,
    turn,
    session,
    work,
    history,
    question,
    answer,
    notes,
    noteCount: notes.length,
    roomChars: Infinity,
    unreadable: new Set(),
    ...unwatched,
  };
}

/** Another owner has taken the session, or it was deleted. Nothing more may be written or sent. */
export class Fenced extends Fault {
  constructor() {
    super(notice("stale_delta", "The session was changed or deleted while this turn ran."));
  }
}

/** Saves a finished step. The caller acts on it only once this has resolved. */
export async function commitStep(run: Run, more: Pick<SessionCommit, "note"> = {}): Promise<void> {
  if (run.answer.parts.length > run.work.steadyParts) run.work.setbacks = 0;
  run.work.steadyParts = run.answer.parts.length;
  await commit(run, { session: run.session, messages: [run.answer], ...more });
  run.changed();
}

export async function commit({ store, turn, session: own }: Run, change: SessionCommit): Promise<void> {
  own.state.label = turn.label;
  for (const message of change.messages) if (message.role === "assistant") message.label = turn.label;
  if (!(await store.commitSession({ ...change, session: { ...change.session, updatedAtMs: turn.cell.nowMs() } })))
    throw new Fenced();
  own.revision++;
}

export function workspaceOf({ turn }: Pick<Run, "turn">): Workspace {
  const workspace = turn.policy.workspaces.get(turn.caller.principal.workspace);
  if (!workspace) throw new Fault(notice("forbidden", "The policy no longer has this workspace."));
  return workspace;
}

export function readerOf({ turn: { caller, label } }: Run): Reader {
  return { principal: caller.principal, key: caller.key, label, signal: caller.signal };
}

/** A session stays at home, so a model that only other cells have is borrowed. */
export function modelOf({ turn: { cell, caller, label }, work: { model } }: Run): string {
  if (!cell.fabric || model === "auto" || model.includes("@") || cell.catalog.has(model)) return model;
  const [lent] = cell.fabric.lenders(caller.principal, {
    model: `${model}@`,
    purpose: "chat",
    needs: [],
    degrade: false,
    label,
  });
  return lent?.listing.name ?? model;
}
