import { Restorer } from "../guard/restore.ts";
import { clears } from "../policy/labels.ts";
import type { Decision } from "../proof/receipt.ts";
import { parseArguments } from "../tools/arguments.ts";
import { afterUnknown, type HumanDecision } from "../tools/decision.ts";
import { hasConsequence, inWords } from "../tools/gate.ts";
import { followPolicy } from "../turn/guards.ts";
import { openRecord } from "../turn/record.ts";
import { labelOfText } from "../workspace/masking.ts";
import { welcome } from "../workspace/welcome.ts";
import { bindText, checkSources } from "./binding.ts";
import type { Outcome } from "./built-in.ts";
import { noteDeparture } from "./departures.ts";
import { type Judgement, judge, type Prepared } from "./judge.ts";
import type { PartOf } from "./parts.ts";
import { commitStep, type Run, workspaceOf } from "./run.ts";
import { openSourceIds } from "./sources.ts";
import type { Resolved, Toolbox } from "./toolbox.ts";
import { clip } from "./transcript.ts";

const maxResultChars = 64_000;

type Call = PartOf<"tool_call">;

/** Takes one call through the gate, and saves its result. It returns a decision instead where a person must be asked. */
export async function act(run: Run, toolbox: Toolbox, call: Call): Promise<HumanDecision | undefined> {
  const { turn, work } = run;
  await checkSources(run);
  const reply = work.decision ? await run.store.findDecision(work.decision) : undefined;
  followPolicy(turn);
  const tool = asCalled(toolbox.resolve(call.name), call);
  const judged = await judge(run, tool, call, reply);
  const { facts, verdict, reason, prepared } = judged;
  const record: Extract<Decision, { kind: "gate" }> = {
    kind: "gate",
    facts,
    ruling: { verdict, reason },
    result: null,
  };
  turn.decisions.push(record);

  let outcome: Outcome | "unknown";
  if (verdict === "NET_POSITIVE" && prepared) {
    record.result = "started";
    if (prepared.aliases) record.redactions = prepared.aliases.counts;
    if (!tool.builtIn || tool.builtIn.touchesWorld) await recordStart(run, call, judged);
    outcome = tool.builtIn
      ? await tool.builtIn.run(run, prepared.given, reply?.binding === null ? reply : undefined, call.id)
      : await send(run, judged, prepared);
    record.result = outcome === "unknown" ? outcome : outcome.status;
  } else outcome = refused(judged, reply);

  // What may have changed something is put to the gate again, which now has a person asked.
  if (outcome === "unknown" && facts.effect !== "read") return act(run, toolbox, call);
  if (outcome === "unknown") outcome = { status: "execution_failure", text: "The tool did not answer." };
  if ("ask" in outcome) return decisionFor(run, tool, judged, outcome.ask);

  const { status, text, untrusted = false, note, part } = outcome;
  const changed =
    facts.effect !== "read" && (facts.uncertain || (verdict === "NET_POSITIVE" && (status === "success" || untrusted)));
  run.answer.parts.push(
    { type: "tool_result", callId: call.id, status, verdict, reason, text, untrusted, changed },
    ...(part ? [part] : []),
  );
  work.started = work.decision = undefined;
  if (note) run.noteCount++;
  await commitStep(run, { note });
  return undefined;
}

function asCalled(tool: Resolved, call: Call): Resolved {
  if (!tool.builtIn?.effectOf) return tool;
  const given = parseArguments(call.arguments);
  return typeof given === "string" ? tool : { ...tool, where: { effect: tool.builtIn.effectOf(given) } };
}

/** Once this resolves, a crash leaves a receipt, and a consequence is not run again without a person. */
async function recordStart(run: Run, call: Call, { facts }: Judgement): Promise<void> {
  const { turn, work } = run;
  await openRecord(turn);
  turn.caller.signal.throwIfAborted();
  if (hasConsequence(facts)) {
    // The approval is spent in the same commit, and an owner that has been replaced gets no further.
    [work.started, work.decision] = [call.id, undefined];
    await commitStep(run);
  }
}

async function send(run: Run, { facts }: Judgement, { request, aliases }: Prepared): Promise<Outcome | "unknown"> {
  const { turn } = run;
  const { principal, signal } = turn.caller;
  if (aliases) noteDeparture(run.answer, request.name, request.arguments, aliases);
  const answer = await run.servers.call(request, { principal, label: turn.label, receipt: turn.id, signal });
  if (answer.status === "unknown") {
    signal.throwIfAborted();
    return "unknown";
  }
  if (answer.status === "not_sent") return { status: "capability_missing", text: answer.text };

  const restorer = aliases && new Restorer(aliases, "text");
  const whole = restorer ? restorer.push(answer.text) + restorer.end() : answer.text;
  const status =
    answer.status === "failed" ? "execution_failure" : whole.length > maxResultChars ? "partial" : answer.status;
  const text = clip(whole, maxResultChars);
  return boundResult(run, request.name, labelOfText(turn.cell, workspaceOf(run), text, facts.returns), {
    status,
    text,
  });
}

export function mayRead({ turn }: Run, label: string): boolean {
  return clears(turn.policy.labels, welcome(turn.cell, turn.caller.principal, "keep").ceiling, label);
}

/** What a tool brought in from outside, as the model may see it. */
export function boundResult(
  run: Run,
  tool: string,
  label: string,
  { status, text }: Pick<PartOf<"tool_result">, "status" | "text">,
): Outcome {
  if (!mayRead(run, label))
    return {
      status: "partial",
      text: "The tool ran. Its result is labelled above your clearance, and is withheld.",
      untrusted: true,
    };
  return { status, text: bindText(run, { kind: "tool", id: tool, label }, text), untrusted: true };
}

function refused({ reason, problem, prepared, facts }: Judgement, reply: HumanDecision | undefined): Outcome {
  const answered = reply && reply.binding === prepared?.binding && reply.status !== "approved" ? reply : undefined;
  if (reason === "outcome_unknown") {
    if (answered?.options)
      return {
        status: "decision_required",
        text: "It may or may not have run. It was not run again, and must not be.",
      };
    const question = `${facts.tool} was sent, and no answer came. Check whether it took effect. Go on without it, or run it again?`;
    return { status: "decision_required", ask: { kind: "choose", question, options: afterUnknown } };
  }
  if (reason === "needs_approval") {
    if (!answered)
      return {
        status: "decision_required",
        ask: { kind: "approve", question: `Allow ${facts.tool} to run with these arguments?` },
      };
    const said =
      answered.status === "denied"
        ? `A person refused this call. ${answered.answer ?? ""}`
        : "Nobody approved this call in time.";
    return { status: "decision_required", text: said.trim() };
  }
  const earlier = facts.uncertain ? " An earlier try may have run." : "";
  if (reason === "invalid_arguments")
    return { status: "validation_failure", text: `${inWords(reason)} ${clip(problem ?? "", 1000)}` };
  return { status: reason === "repeat" ? "validation_failure" : "capability_missing", text: inWords(reason) + earlier };
}

function decisionFor(
  run: Run,
  tool: Resolved,
  { prepared, facts, verdict }: Judgement,
  ask: Extract<Outcome, { ask: unknown }>["ask"],
): HumanDecision {
  const { turn, session } = run;
  const { request, binding } = prepared as Prepared;
  const permits = verdict !== "NET_POSITIVE";
  const where = facts.selfHosted
    ? "inside the organisation"
    : `outside the organisation, in ${facts.region ?? "no stated region"}`;
  const nowMs = turn.cell.nowMs();
  return {
    ...ask,
    id: turn.cell.newId(),
    session: session.id,
    workspace: session.workspace,
    principal: session.principal,
    asker: session.user,
    groups: turn.caller.principal.groups,
    tool: tool.name,
    arguments: JSON.parse(request.arguments),
    boundary: permits
      ? `This lets ${tool.name} (effect: ${facts.effect}), which is ${where}, run for ${session.user} with exactly these arguments. It permits nothing else.`
      : `The assistant wrote this question. ${ask.kind === "contribute" ? "If you answer, both are kept as a note for your later sessions" : "The answer goes to it alone"}. It permits nothing.`,
    label: turn.label,
    approvers: (permits && tool.grant?.approvers) || null,
    status: "pending",
    binding: permits ? binding : null,
    sources: openSourceIds(session.state.sources),
    createdAtMs: nowMs,
    expiresAtMs: nowMs + Math.round(workspaceOf(run).assistant.decisionDays * 86_400_000),
  };
}
