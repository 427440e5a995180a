import { Validator } from "@cfworker/json-schema";
import type { Aliases } from "../guard/aliases.ts";
import { clearForTool } from "../guard/clear.ts";
import type { Cleared } from "../guard/cleared.ts";
import { findIn } from "../guard/findings.ts";
import { clears } from "../policy/labels.ts";
import { memberOf } from "../policy/people.ts";
import { type Arguments, canonical, digestOf, parseArguments } from "../tools/arguments.ts";
import type { HumanDecision } from "../tools/decision.ts";
import { type GateFacts, gate, type Ruling } from "../tools/gate.ts";
import type { ToolRequest } from "../tools/servers.ts";
import { standingFacts } from "../tools/standing.ts";
import { isVouched, type Witnesses } from "../tools/vouch.ts";
import { raiseLabel } from "../turn/guards.ts";
import { finderOf, labelOfText } from "../workspace/masking.ts";
import { type PartOf, textOf } from "./parts.ts";
import { type Run, workspaceOf } from "./run.ts";
import { openSourceIds } from "./sources.ts";
import type { Resolved } from "./toolbox.ts";

/** A call that is ready to go. `binding` is what an approval of it is tied to. */
export type Prepared = {
  given: Arguments;
  request: Cleared<ToolRequest>;
  aliases: Aliases | undefined;
  binding: string;
};

export type Judgement = Ruling & { facts: GateFacts; problem?: string | undefined; prepared?: Prepared | undefined };

/** Gathers the facts of one call and puts them to the gate. `reply` is the decision that the run has been waiting for. */
export async function judge(
  run: Run,
  tool: Resolved,
  call: PartOf<"tool_call">,
  reply: HumanDecision | undefined,
): Promise<Judgement> {
  const { turn, work, answer } = run;
  const { grant, definition } = tool;
  const given = parseArguments(call.arguments);
  // The model may have written a marking, or a value that raises the label.
  if (typeof given !== "string")
    raiseLabel(turn, "marking", labelOfText(turn.cell, workspaceOf(run), call.arguments, turn.label));
  const facts = standingFacts(turn, answer.mode, grant, tool.where);
  Object.assign(facts, {
    tool: definition?.name ?? facts.tool,
    available: definition !== undefined,
    tainted: work.taintedAtCall,
    alwaysAsk: facts.alwaysAsk || work.wishes?.hitl === true,
    uncertain: work.started === call.id,
  });
  let problem = typeof given === "string" ? given : undefined;
  let prepared: Prepared | undefined;
  try {
    if (typeof given !== "string" && grant && definition) {
      problem = tool.builtIn ? tool.builtIn.check(given) : problemWith(given, definition.parameters);
      prepared = prepare(
        run,
        tool,
        facts,
        { name: definition.name, digest: definition.digest, arguments: canonical(given) },
        given,
      );
      const earlier = resultsBefore(run, call, canonical(given));
      facts.repeat = isRepeat(earlier);
      facts.uncertain ||=
        earlier.find(({ same, verdict }) => same && verdict !== "NEUTRAL")?.reason === "outcome_unknown";
      facts.vouched = grant.vouch !== undefined && isVouched(grant, given, await witnessesOf(run, given));
    }
  } catch {
    facts.fault = true;
  }
  facts.validArguments = problem === undefined;
  if (prepared && gate(facts).verdict === "INSUFFICIENT_DATA")
    facts.approval = await approvalFor(run, prepared.binding, facts, reply);
  return { ...gate(facts), facts, problem, prepared };
}

function problemWith(given: Arguments, schema: Record<string, unknown>): string | undefined {
  const { errors } = new Validator(structuredClone(schema), "2020-12").validate(given);
  return errors.length === 0
    ? undefined
    : errors
        .slice(-3)
        .map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`)
        .join(" ");
}

function prepare(
  run: Run,
  { grant }: Resolved,
  { selfHosted }: GateFacts,
  request: ToolRequest,
  given: Arguments,
): Prepared {
  const { cell, caller, policy, aliases: known } = run.turn;
  const scope = `${caller.principal.id} ${policy.digest}`;
  const scan = selfHosted
    ? undefined
    : {
        findings: findIn(
          [{ text: request.arguments, form: "json" }],
          finderOf(cell, workspaceOf(run)),
          cell.guards.memory,
          scope,
        ),
        known,
        credentialsOnly: grant?.personalData ?? false,
      };
  const cleared = clearForTool(request, scan);
  return { ...cleared, given, binding: digestOf([request, cleared.request.arguments, grant]) };
}

type Earlier = PartOf<"tool_result"> & { same: boolean };

/** This answer's results, the latest first. `same` marks those of this very call. */
function resultsBefore({ answer: { parts } }: Run, call: PartOf<"tool_call">, given: string): Earlier[] {
  const same = new Set(
    parts.flatMap((part) =>
      part.type === "tool_call" && part.name === call.name && canonical(parseArguments(part.arguments)) === given
        ? part.id
        : [],
    ),
  );
  return parts
    .flatMap((part) => (part.type === "tool_result" ? { ...part, same: same.has(part.callId) } : []))
    .reverse();
}

/** A failure may be tried again, unless it may have changed something. */
function isRepeat(earlier: Earlier[]): boolean {
  for (const { same, changed, verdict, status } of earlier) {
    if (same && (changed || verdict === "NEUTRAL" || ["success", "partial", "decision_required"].includes(status)))
      return true;
    if (changed) return false;
  }
  return false;
}

/**
 * A member counts only if they may read all that the call could repeat. Only this turn's own words count as typed, and
 * not those that looked pasted from an attack.
 */
async function witnessesOf(run: Run, given: Arguments): Promise<Witnesses> {
  const { turn, question, work, session } = run;
  const workspace = workspaceOf(run);
  const ownParty = memberOf(workspace, turn.caller.principal)?.party;
  const [sources, entitled] = [openSourceIds(session.state.sources), new Set<string>()];
  for (const user of new Set(Object.values(given).flat().map(String))) {
    const groups = user === session.user ? turn.caller.principal.groups : undefined;
    const { clearance = null, party } = memberOf(workspace, { user, groups }) ?? {};
    if (!clears(turn.policy.labels, clearance, turn.label) || party !== ownParty) continue;
    if ((await run.library.readable({ user, groups, workspace: session.workspace }, sources)).size === sources.length)
      entitled.add(user);
  }
  return {
    typed: work.suspectQuestion ? "" : (work.seat?.task ?? textOf(question)),
    isMember: (name) => entitled.has(name),
  };
}

async function approvalFor(
  run: Run,
  binding: string,
  { uncertain }: GateFacts,
  reply: HumanDecision | undefined,
): Promise<string | null> {
  const nowMs = run.turn.cell.nowMs();
  const fits = reply?.binding === binding && reply.expiresAtMs > nowMs;
  // An approval was for running it once, so only a decision about running it again can stand for that.
  if (uncertain) return fits && reply.status === "answered" && reply.answer === "run_again" ? reply.id : null;
  if (fits && reply.status === "approved") return reply.id;
  if (run.work.wishes?.hitl) return null;
  return (await run.store.findApproval(run.session, binding, nowMs)) ?? null;
}
