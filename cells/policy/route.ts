import type { Candidate, ModelFacts, Plan, Refusal, RouteFacts, Standing } from "./facts.ts";
import { clears } from "./labels.ts";
import { insidePin } from "./residency.ts";

/** Receipts name this version. A change to any result below needs a new one, with the old rules kept for verifying. */
export const rulesVersion = 1;

/** The guards that need no request body, in their order: access, tier, label, residency. */
export function refusalOf({ labels, label, cell, workspace, askerClearance }: Standing): Refusal | undefined {
  if (askerClearance === null) return "not_member";
  if (cell.tier === "off") return "cell_off";
  if (workspace.tier === "off") return "workspace_off";
  if (!clears(labels, cell.clearance, label)) return "above_cell_clearance";
  if (!clears(labels, askerClearance, label)) return "above_asker_clearance";
  if (!insidePin(workspace.pin, cell.region)) return "cell_outside_pin";
  return undefined;
}

/** The models that a round-trip may try, in order. Failover walks this list and nothing else. */
export function route(facts: RouteFacts): Plan {
  const passedOver: Plan["passedOver"] = [];
  const refused = (reason: Refusal): Plan => ({ kind: "refused", reason, passedOver });
  const refusal = refusalOf(facts);
  if (refusal) return refused(refusal);

  const named = facts.models.find(({ name }) => name === facts.wanted);
  if (!named && facts.wanted !== "auto") return refused("unknown_model");
  if (named && named.purpose !== facts.purpose) return refused("wrong_purpose");

  const suitable = named ? [named] : facts.models.filter(({ purpose }) => purpose === facts.purpose);
  const candidates: Candidate[] = [];
  // Vectors from two models cannot be compared, so embeddings never change model.
  for (const model of facts.purpose === "embedding" ? suitable.slice(0, 1) : suitable) {
    const reason = objectionTo(model, facts);
    if (reason) passedOver.push({ model: model.name, reason });
    else candidates.push({ model: model.name, route: "local", degraded: false });
  }
  return candidates.length > 0
    ? { kind: "routed", candidates, passedOver }
    : refused(passedOver[0]?.reason ?? "no_model");
}

function objectionTo(model: ModelFacts, facts: RouteFacts): Refusal | undefined {
  return facts.needs.every((kind) => model.accepts.includes(kind)) ? undefined : "attachment_not_accepted";
}
