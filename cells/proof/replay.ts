import type { Plan } from "../policy/facts.ts";
import { clears } from "../policy/labels.ts";
import { checkCascade, shownAttempt } from "./cascade.ts";
import { ProofError } from "./proof-error.ts";
import type { Decision, Receipt } from "./receipt.ts";
import { type Rules, rulesOf } from "./rules.ts";
import { same } from "./same.ts";

/** Takes each recorded decision again. A signature shows who wrote a receipt; this shows that it obeys the rules. */
export function replayDecisions(turn: Receipt["predicate"]): void {
  const { decisions, labelSources, bound = [], outcome, session } = turn;
  const rules = rulesOf(turn.rules);
  for (const [at, decision] of decisions.entries()) {
    const { labels, label } = decision.facts;
    if (decision.kind === "gate") replayGate(rules, decision, at, turn);
    else replayRoute(rules, decision);
    const above = (source: { after?: number | undefined; label: string }): boolean =>
      (source.after ?? 0) <= at && !clears(labels, label, source.label);
    if (labelSources.some(above)) throw new ProofError("The turn was routed under a lower label than it carried.");
    if (bound.some(above))
      throw new ProofError("The turn was routed under a lower label than a source that it had bound.");
  }
  if (bound.some(({ after = 0 }) => !turn.taints?.some((taint) => (taint.after ?? 0) <= after)))
    throw new ProofError("A source was bound, and the turn was not tainted.");
  const { uplink } = turn;
  if (
    uplink?.sent &&
    (rules.objectionToUplink(uplink.facts) ||
      labelSources.some(({ label }) => !clears(uplink.facts.labels, uplink.facts.label, label)))
  )
    throw new ProofError("A device relayed a turn that its tier or the label did not permit.");
  const last = decisions.findLast((decision) => decision.kind !== "gate");
  const answered = last?.kind === "route" && shownAttempt(last.attempts)?.result === "answered";
  // A run that is taken up again may have only a tool call left before its budget ends.
  if (outcome === "completed" && !answered && !((session || uplink?.sent || turn.council?.members?.length) && !last))
    throw new ProofError("The turn is recorded as completed, yet no permitted model answered.");
}

function replayRoute(rules: Rules, decision: Exclude<Decision, { kind: "gate" }>): void {
  if (!same(planOf(rules, decision), decision.plan))
    throw new ProofError(`The ${decision.kind} decision does not follow from its facts.`);
  if (decision.kind !== "route") return;
  const permitted = decision.plan.kind === "routed" ? decision.plan.candidates : [];
  for (const [at, { model, route, result, redactions }] of decision.attempts.entries()) {
    if (model !== permitted[at]?.model || route !== permitted[at].route)
      throw new ProofError("A model was called that the route did not permit.");
    if (route === "relay" && result === "answered" && !redactions)
      throw new ProofError("A vendor answered a request that had not been redacted.");
  }
  checkCascade(decision.attempts);
}

function replayGate(
  { gate }: Rules,
  { facts, ruling, result, redactions }: Extract<Decision, { kind: "gate" }>,
  at: number,
  { decisions, taints = [] }: Receipt["predicate"],
): void {
  const { verdict, reason } = gate(facts);
  if (verdict !== ruling.verdict || reason !== ruling.reason)
    throw new ProofError("The gate decision does not follow from its facts.");
  if (result !== null && verdict !== "NET_POSITIVE") throw new ProofError("A tool ran that the gate did not permit.");
  if (result !== null && !facts.selfHosted && !redactions)
    throw new ProofError("Arguments left that had not been redacted.");
  const madeAt = decisions.findLastIndex(({ kind }, place) => place < at && kind === "route");
  if (!facts.tainted && taints.some(({ after = 0 }) => after <= madeAt))
    throw new ProofError("A tool call was taken as untainted, after untrusted content had been bound.");
}

function planOf({ route, refusalOf }: Rules, decision: Exclude<Decision, { kind: "gate" }>): Plan | undefined {
  if (decision.kind === "route") return route(decision.facts);
  const reason = refusalOf(decision.facts);
  return reason && { kind: "refused", reason, passedOver: [] };
}
