import { openQuestion } from "../session/opening.ts";
import type { SessionMessage, SessionPart } from "../session/parts.ts";
import { workspaceOf } from "../session/run.ts";
import { newState, type Session } from "../session/state.ts";
import { followPolicy, raiseLabel } from "../turn/guards.ts";
import { Fault, notice } from "../turn/notice.ts";
import type { Turn } from "../turn/turn.ts";
import { labelOfText } from "../workspace/masking.ts";
import type { Definition } from "./definition.ts";
import { type Preflight, preflight } from "./preflight.ts";
import { type CouncilSession, type CouncilState, councilPrefix } from "./state.ts";

export type Workflow = Pick<CouncilState, "name" | "version" | "teamVersion"> & { definition: Definition };

export type Summons = { id: string; workflow: Workflow; parts: SessionPart[]; briefs: Record<string, string> };

export type Convened = Preflight & { session: CouncilSession; task: SessionMessage };

/** Labels the task as any question is, and seats the members that the label permits. Nothing is stored or sent. */
export function convene(turn: Turn, { id, workflow, parts, briefs }: Summons): Convened {
  const {
    cell,
    caller: { principal, key, agent },
  } = turn;
  const [nowMs, model] = [cell.nowMs(), councilPrefix + workflow.name];
  if (workflow.definition.steps.length === 0)
    throw new Fault(notice("invalid_request", `${workflow.name} is a team, and has no steps to run.`));
  const { user, workspace } = principal;
  const blank: Session = {
    id,
    principal: principal.id,
    user,
    workspace,
    title: null,
    mode: "ask",
    model,
    status: "running",
    owner: null,
    wakeAtMs: null,
    revision: 0,
    length: 0,
    createdAtMs: nowMs,
    updatedAtMs: nowMs,
    state: newState(),
  };
  followPolicy(turn);
  // A workflow that came with the request may hold anything that its caller typed.
  const written = [...Object.values(briefs), ...promptsOf(workflow.definition)];
  for (const text of written) raiseLabel(turn, "marking", labelOfText(cell, workspaceOf({ turn }), text, turn.label));
  const { session, question: task } = openQuestion(
    turn,
    { session: blank, messages: [], notes: [], previous: null },
    { id: "task", mode: "ask", model, parts },
  );
  turn.session = undefined;
  const checked = preflight(cell, principal, turn.label, workflow.definition);
  const council: CouncilState = {
    ...workflow,
    seats: checked.seats,
    briefs,
    hasFiles: parts.length > 1,
    status: "queued",
    key,
    ceiling: principal.ceiling,
    groups: principal.groups,
    agent,
    queue: [],
    open: {},
    asked: {},
    receipts: [],
    setbacks: 0,
  };
  return { ...checked, task, session: { ...session, length: 1, state: { ...newState(), label: turn.label, council } } };
}

export function requireReady({ problems }: Preflight): void {
  if (problems.length === 0) return;
  const recovery = "Mend each of these, or mark the member `optional`. No model was called.";
  throw new Fault(notice("model_unavailable", ["The council is not ready.", ...problems].join("\n"), { recovery }));
}

function promptsOf({ roles, steps }: Definition): string[] {
  const prompted = [
    ...Object.values(roles).flatMap((role) => [role, ...role.members]),
    ...steps.flatMap((step) => [step, step.verifier]),
  ];
  return prompted.flatMap((each) => each?.prompt || []);
}
