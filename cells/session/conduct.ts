import { followPolicy, raiseLabel } from "../turn/guards.ts";
import { labelOfText, maskedFor } from "../workspace/masking.ts";
import type { Ending } from "./ending.ts";
import { textOf } from "./parts.ts";
import { type Run, workspaceOf } from "./run.ts";
import { openSourceIds } from "./sources.ts";

/** Does with a device's partial answer what the policy says. It returns nothing where a model is to answer again. */
export async function conductPartial(run: Run): Promise<Ending | undefined> {
  const { turn, work, answer, question, session } = run;
  const partial = question.parts.find((part) => part.type === "file")?.text;
  if (!work.wishes?.partial || partial === undefined || answer.conducted === "answered") return undefined;
  const workspace = workspaceOf(run);
  const { partials, partialApprovers: approvers = null, decisionDays } = workspace.assistant;
  const reply = work.decision ? await run.store.findDecision(work.decision) : undefined;
  const text =
    reply?.answer ?? (reply?.status === "approved" || (!reply && partials === "accept") ? partial : undefined);
  answer.conducted =
    text === undefined && (reply || partials !== "ask") ? "answered" : partials === "accept" ? "accepted" : "asked";
  turn.conducted = answer.conducted;
  work.decision = undefined;
  if (answer.conducted === "answered") return undefined;
  if (text !== undefined) {
    raiseLabel(turn, "marking", labelOfText(turn.cell, workspace, text, turn.label));
    followPolicy(turn);
    return { status: "completed", parts: [{ type: "text", text: maskedFor(turn.cell, turn.caller.principal, text) }] };
  }
  const [id, createdAtMs] = [turn.cell.newId(), turn.cell.nowMs()];
  return {
    status: "waiting",
    parts: [{ type: "approval", callId: "partial", decision: id, kind: "review" }],
    decision: {
      ...{
        id,
        session: session.id,
        workspace: workspace.id,
        principal: session.principal,
        asker: session.user,
        groups: run.turn.caller.principal.groups,
        approvers,
      },
      kind: "review",
      tool: "device.partial",
      arguments: { question: textOf(question), answer: partial },
      question: "A device was not confident of this answer. Is it right?",
      boundary:
        "A yes returns it as it is, a comment takes its place, and a plain no has a model answer again. It permits no tool.",
      label: turn.label,
      status: "pending",
      binding: null,
      sources: openSourceIds(session.state.sources),
      createdAtMs,
      expiresAtMs: createdAtMs + Math.round(decisionDays * 86_400_000),
    },
  };
}
