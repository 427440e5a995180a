import { explain } from "../policy/explain.ts";
import type { Candidate, RouteFacts, Standing } from "../policy/facts.ts";
import { higher } from "../policy/labels.ts";
import type { Policy } from "../policy/policy.ts";
import { refusalOf, route } from "../policy/route.ts";
import type { Attempt, LabelSource } from "../proof/receipt.ts";
import { Fault, notice } from "./notice.ts";
import type { Cell } from "./ports.ts";
import type { Principal, Turn } from "./turn.ts";

export type Wish = Pick<RouteFacts, "purpose" | "needs"> & { model: string };

export type Routed = { candidates: Candidate[]; attempts: Attempt[] };

/** Refuses what can be refused before the body is read, so that content never enters a cell that must not hold it. */
export function admit(turn: Turn): void {
  const facts = labelledStanding(turn, []);
  const reason = refusalOf(facts);
  if (!reason) return;
  turn.decisions.push({ kind: "admission", facts, plan: { kind: "refused", reason, passedOver: [] } });
  throw new Fault(explain(reason, facts));
}

/** Runs every guard for one round-trip, under the policy as it is now, and records the decision with its facts. */
export function decideRoute(turn: Turn, wish: Wish, texts: string[]): Routed {
  const policy = turn.cell.policy();
  // The label so far means nothing on another scale.
  if (policy !== turn.policy && policy.labels.join() !== turn.policy.labels.join()) {
    const recovery = "Send the request again.";
    throw new Fault(notice("classification_refused", "The policy's labels changed during the turn.", { recovery }));
  }
  turn.policy = policy;
  const facts = routeFacts(turn.cell, labelledStanding(turn, texts), wish);
  const plan = route(facts);
  const attempts: Attempt[] = [];
  turn.decisions.push({ kind: "route", facts, plan, attempts });
  if (plan.kind === "refused") throw new Fault(explain(plan.reason, facts));
  return { candidates: plan.candidates, attempts };
}

export function standingOf(cell: Cell, policy: Policy, principal: Principal, label?: string): Standing {
  const workspace = policy.workspaces.get(principal.workspace);
  return {
    labels: policy.labels,
    label: label ?? workspace?.floor ?? policy.lowestLabel,
    cell: { tier: cell.tier, region: cell.region, clearance: cell.clearance ?? policy.lowestLabel },
    workspace: { tier: workspace?.tier ?? "off", pin: workspace?.pin ?? null },
    askerClearance: workspace?.members.get(principal.user)?.clearance ?? null,
  };
}

export function routeFacts(cell: Cell, standing: Standing, { model, purpose, needs }: Wish): RouteFacts {
  const models = [];
  for (const { facts } of cell.catalog.values()) {
    if (facts.purpose === purpose || facts.name === model) models.push(facts);
  }
  // A name that the cell does not know is the caller's own text, which must stay out of the receipt.
  const wanted = model === "auto" || cell.catalog.has(model) ? model : null;
  return { ...standing, wanted, purpose, needs, models };
}

function labelledStanding(turn: Turn, texts: string[]): Standing {
  const { policy, caller } = turn;
  raiseLabel(turn, "floor", policy.workspaces.get(caller.principal.workspace)?.floor ?? policy.lowestLabel);
  if (caller.declaredLabel !== undefined) raiseLabel(turn, "declared", knownLabel(policy, caller.declaredLabel));
  for (const text of texts) raiseLabel(turn, "marking", policy.findMarking(text, turn.label));
  return standingOf(turn.cell, policy, caller.principal, turn.label);
}

export function knownLabel({ labels }: Policy, written: string): string {
  const label = written.trim().toLowerCase();
  if (labels.includes(label)) return label;
  throw new Fault(
    notice("invalid_request", `The label must be one of: ${labels.join(", ")}.`, { param: "x-cloister-label" }),
  );
}

function raiseLabel(turn: Turn, source: LabelSource["source"], label: string): void {
  if (turn.labelSources.length > 0 && higher(turn.policy.labels, turn.label, label) === turn.label) return;
  turn.label = label;
  turn.labelSources.push({ source, label });
}
