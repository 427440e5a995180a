import { bindKnowledge } from "../knowledge/context.ts";
import { act } from "./act.ts";
import { bindContext, bindInstructions, checkSources } from "./binding.ts";
import { citationsFor } from "./citations.ts";
import { conductPartial } from "./conduct.ts";
import { noteDeparture } from "./departures.ts";
import { type Ending, endRun, failRun } from "./ending.ts";
import { type PartOf, type SessionMessage, textOf } from "./parts.ts";
import { writePlan } from "./plan.ts";
import { commitStep, type Run, workspaceOf } from "./run.ts";
import { think, withPrompt } from "./think.ts";
import { Toolbox } from "./toolbox.ts";

const inputCut: PartOf<"notice"> = {
  type: "notice",
  code: "input_cut",
  message: "An attachment, a tool's result or the notes did not fit the context, and the model saw only the start.",
  recovery: "Upload a long file as a document, or ask an operator to raise the workspace's `assistant.contextTokens`.",
};

/** Works on the session's last message until it ends or must wait. All that it goes by is in the message and `work`. */
export async function runSession(run: Run): Promise<void> {
  if (!run.work.seat) run.turn.departing = (...sent): void => noteDeparture(run.answer, ...sent);
  try {
    await checkSources(run);
    await bindInstructions(run);
    const conducted = await conductPartial(run);
    if (conducted) return await endRun(run, conducted);
    await bindContext(run);
    await bindKnowledge(run);
    await endRun(run, await iterate(run, await Toolbox.open(run)));
  } catch (error) {
    await failRun(run, error);
  }
}

async function iterate(run: Run, toolbox: Toolbox): Promise<Ending> {
  const { answer, work } = run;
  const { iterations, agentIterations } = workspaceOf(run).assistant;
  const budget = Math.min(answer.mode === "agent" ? agentIterations : iterations, work.wishes?.iterations ?? Infinity);
  // With nothing to look into, Plan goes straight to its plan.
  for (let more = answer.mode !== "plan" || toolbox.offer().tools.length > 0; more; ) {
    for (const call of unanswered(answer)) {
      const decision = await act(run, toolbox, call);
      if (decision)
        return {
          status: "waiting",
          decision,
          parts: [{ type: "approval", callId: call.id, decision: decision.id, kind: decision.kind }],
        };
    }
    if (work.iterations >= budget) return exhausted(budget);
    more = await withPrompt(run, toolbox, (request) => think(run, toolbox, request));
    if (!more) break;
    work.iterations++;
    await commitStep(run);
  }
  const plan =
    answer.mode === "plan" ? [await withPrompt(run, toolbox, (request) => writePlan(run, toolbox, request))] : [];
  const said = [textOf(answer), ...plan.flatMap(({ steps }) => steps.map(({ title }) => title))].join("\n");
  return {
    status: "completed",
    parts: [...plan, ...citationsFor(said, textOf(run.question), work.passages ?? []), ...(work.cut ? [inputCut] : [])],
  };
}

function unanswered({ parts }: SessionMessage): PartOf<"tool_call">[] {
  const answered = new Set(parts.flatMap((part) => (part.type === "tool_result" ? part.callId : [])));
  return parts.filter((part) => part.type === "tool_call").filter(({ id }) => !answered.has(id));
}

function exhausted(budget: number): Ending {
  const message = `The iteration budget of ${budget} round-trips ran out before the work was done.`;
  const recovery = "Send another message to go on, or ask an operator to raise the workspace's `assistant` iterations.";
  return {
    status: "exhausted",
    parts: [
      { type: "text", text: message },
      { type: "notice", code: "iterations_exhausted", message, recovery },
    ],
  };
}
