import { explainRefusal } from "../policy/explain.ts";
import type { Candidate, Plan, RouteFacts, Standing } from "../policy/facts.ts";
import { higher } from "../policy/labels.ts";
import { refusalOf, route } from "../policy/route.ts";
import type { Attempt, LabelSource } from "../proof/receipt.ts";
import type { Inspection } from "./inspection.ts";
import type { Purpose } from "./model.ts";
import { Fault, type Notice, notice } from "./notice.ts";
import { knownLabel, routeFacts, standingOf } from "./site.ts";
import type { Turn } from "./turn.ts";

export type Routed = { facts: RouteFacts; candidates: Candidate[]; attempts: Attempt[] };

/** Refuses what can be refused before the body is read, so that content never enters a cell that must not hold it. */
export async function admit(turn: Turn): Promise<void> {
  await turn.cell.quota.admit(turn);
  const facts = declaredStanding(turn);
  const reason = refusalOf(facts);
  if (!reason) return;
  const plan: Plan = { kind: "refused", reason, passedOver: [] };
  turn.decisions.push({ kind: "admission", facts, plan });
  throw new Fault(explainRefusal(plan, facts));
}

/** Labels the request and routes it under the policy as it is now, and records the decision with its facts. */
export function decideRoute(turn: Turn, model: string, purpose: Purpose, inspection: Inspection<unknown>): Routed {
  const { cell, caller } = turn;
  const policy = cell.policy();
  // The label so far means nothing on another scale.
  if (policy !== turn.policy && policy.labels.join() !== turn.policy.labels.join()) throw policyChanged();
  turn.policy = policy;
  const { fields, needs } = inspection.contents;
  if (!refusalOf(declaredStanding(turn))) {
    for (const { text, form } of fields) {
      // A schema that offers SECRET as a choice is not itself secret.
      const read = form === "schema" ? text.replace(/"enum":\[[^\]]{0,2000}\]/g, "") : text;
      if (form !== "identifier") raiseLabel(turn, "marking", policy.findMarking(read, turn.label));
    }
    for (const label of inspection.labelsOfValues()) raiseLabel(turn, "value", label);
  }
  const facts = routeFacts(cell, policy, caller.principal, {
    model,
    purpose,
    needs,
    label: turn.label,
    degrade: !caller.neverDegrade,
  });
  const plan = route(facts);
  const attempts: Attempt[] = [];
  turn.decisions.push({ kind: "route", facts, plan, attempts });
  if (plan.kind === "refused") throw new Fault(withCause(explainRefusal(plan, facts), turn));
  return { facts, candidates: plan.candidates, attempts };
}

/** A turn may wait for a budget or a failing provider, and must not then act on a permission that has been taken back. */
export function requireStillPermitted(
  { cell, policy: decidedUnder, caller }: Turn,
  { facts }: Routed,
  { model }: Candidate,
): void {
  const policy = cell.policy();
  if (policy === decidedUnder) return;
  const floor = standingOf(cell, policy, caller.principal).label;
  const label = policy.labels.includes(facts.label) ? higher(policy.labels, facts.label, floor) : facts.label;
  const plan = route(routeFacts(cell, policy, caller.principal, { ...facts, model, label }));
  if (plan.kind === "refused" || plan.candidates[0]?.model !== model) throw policyChanged();
}

/** An asker may not know that their own text raised the label. */
function withCause(refusal: Notice, { labelSources }: Turn): Notice {
  const source = labelSources.at(-1)?.source;
  if (refusal.code !== "classification_refused" || (source !== "marking" && source !== "value")) return refusal;
  const cause = source === "marking" ? "A marking in the request" : "A kind of value in the request";
  return { ...refusal, message: `${refusal.message} ${cause} raised its label.` };
}

function policyChanged(): Fault {
  return new Fault(notice("forbidden", "The policy changed during the turn.", { recovery: "Send the request again." }));
}

function declaredStanding(turn: Turn): Standing {
  const { policy, caller } = turn;
  raiseLabel(turn, "floor", policy.workspaces.get(caller.principal.workspace)?.floor ?? policy.lowestLabel);
  if (caller.declaredLabel !== undefined) raiseLabel(turn, "declared", knownLabel(policy, caller.declaredLabel));
  return standingOf(turn.cell, policy, caller.principal, turn.label);
}

function raiseLabel(turn: Turn, source: LabelSource["source"], label: string): void {
  if (turn.labelSources.length > 0 && higher(turn.policy.labels, turn.label, label) === turn.label) return;
  turn.label = label;
  turn.labelSources.push({ source, label });
}
