import { Validator } from "@cfworker/json-schema";
import type { Aliases } from "../guard/aliases.ts";
import { clearForTool } from "../guard/clear.ts";
import type { Cleared } from "../guard/cleared.ts";
import { findIn } from "../guard/findings.ts";
import { clears } from "../policy/labels.ts";
import { type Arguments, canonical, digestOf, parseArguments } from "../tools/arguments.ts";
import type { HumanDecision } from "../tools/decision.ts";
import { type GateFacts, gate, type Ruling } from "../tools/gate.ts";
import type { ToolRequest } from "../tools/servers.ts";
import { standingFacts } from "../tools/standing.ts";
import { isVouched } from "../tools/vouch.ts";
import { raiseLabel } from "../turn/guards.ts";
import { finderOf, labelOfText } from "../workspace/masking.ts";
import { type PartOf, textOf } from "./parts.ts";
import { type Run, workspaceOf } from "./run.ts";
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
      facts.repeat = isRepeat(run, call, canonical(given));
      facts.vouched = isVouched(grant, given, witnessesOf(run));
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

/** A failure may be tried again, unless it may have changed something. */
function isRepeat({ answer: { parts } }: Run, call: PartOf<"tool_call">, given: string): boolean {
  const calls = new Map(parts.flatMap((part) => (part.type === "tool_call" ? [[part.id, part] as const] : [])));
  for (const result of parts.filter((part) => part.type === "tool_result").reverse()) {
    const earlier = calls.get(result.callId) as PartOf<"tool_call">;
    const answered =
      result.changed ||
      result.verdict === "NEUTRAL" ||
      ["success", "partial", "decision_required"].includes(result.status);
    if (answered && earlier.name === call.name && canonical(parseArguments(earlier.arguments)) === given) return true;
    if (result.changed) return false;
  }
  return false;
}

/** Only this turn's own words count as typed, and not those that looked pasted from an attack. */
function witnessesOf(run: Run): Parameters<typeof isVouched>[2] {
  const { turn, question, work } = run;
  const { members } = workspaceOf(run);
  const isMember = (name: string): boolean => {
    const { clearance = null, party } = members.get(name) ?? {};
    return clears(turn.policy.labels, clearance, turn.label) && party === members.get(run.session.user)?.party;
  };
  return { typed: work.suspectQuestion ? "" : textOf(question), isMember };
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
  return (await run.store.findApproval(run.session, binding, nowMs)) ?? null;
}
