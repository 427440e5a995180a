import type { Plan } from "../policy/facts.ts";
import { clears } from "../policy/labels.ts";
import { refusalOf, route, rulesVersion } from "../policy/route.ts";
import { ProofError } from "./proof-error.ts";
import type { Decision, Receipt } from "./receipt.ts";

/** Takes each recorded decision again. A signature shows who wrote a receipt; this shows that it obeys the rules. */
export function replayDecisions({ rules, decisions, labelSources, outcome }: Receipt["predicate"]): void {
  if (rules !== rulesVersion) throw new ProofError(`The receipt follows rules version ${rules}; use a newer verifier.`);
  for (const decision of decisions) {
    const { labels, label } = decision.facts;
    if (JSON.stringify(planOf(decision)) !== JSON.stringify(decision.plan)) {
      throw new ProofError(`The ${decision.kind} decision does not follow from its facts.`);
    }
    if (decision === decisions.at(-1) && labelSources.some((source) => !clears(labels, label, source.label))) {
      throw new ProofError("The turn was routed under a lower label than it carried.");
    }
    if (decision.kind !== "route") continue;
    const permitted = decision.plan.kind === "routed" ? decision.plan.candidates : [];
    if (
      decision.attempts.some((tried, at) => tried.model !== permitted[at]?.model || tried.route !== permitted[at].route)
    ) {
      throw new ProofError("A model was called that the route did not permit.");
    }
  }
  const attempts = decisions.flatMap((decision) => (decision.kind === "route" ? decision.attempts : []));
  if (attempts.some((tried) => tried.route === "relay" && tried.result === "answered" && !tried.redactions)) {
    throw new ProofError("A vendor answered a request that had not been redacted.");
  }
  const last = decisions.at(-1);
  if (outcome === "completed" && !(last?.kind === "route" && last.attempts.at(-1)?.result === "answered")) {
    throw new ProofError("The turn is recorded as completed, yet no permitted model answered.");
  }
}

function planOf(decision: Decision): Plan | undefined {
  if (decision.kind === "route") return route(decision.facts);
  const reason = refusalOf(decision.facts);
  return reason && { kind: "refused", reason, passedOver: [] };
}
