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

/** The models that a round-trip may try, in order. Failover walks this list, and no vendor follows a local model on it. */
export function route(facts: RouteFacts): Plan {
  const passedOver: Plan["passedOver"] = [];
  const refused = (reason: Refusal): Plan => ({ kind: "refused", reason, passedOver });
  const refusal = refusalOf(facts);
  if (refusal) return refused(refusal);

  const named = facts.models.find(({ name }) => name === facts.wanted);
  if (!named && facts.wanted !== "auto") return refused("unknown_model");
  if (named?.purposeKnown && named.purpose !== facts.purpose) return refused("wrong_purpose");

  const candidates: Candidate[] = [];
  for (const model of considered(facts, named)) {
    const degraded = model.route === "local" && (named ?? candidates[0])?.route === "relay";
    const reason = objectionTo(model, facts) ?? objectionToPlace(model, candidates, degraded && !facts.degrade);
    if (reason) passedOver.push({ model: model.name, reason });
    else candidates.push({ model: model.name, route: model.route, degraded });
  }
  return candidates.length > 0
    ? { kind: "routed", candidates, passedOver }
    : refused(passedOver[0]?.reason ?? "no_model");
}

function considered(facts: RouteFacts, named: ModelFacts | undefined): ModelFacts[] {
  const suitable = facts.models.filter(({ purpose }) => purpose === facts.purpose);
  // Vectors from two models cannot be compared, so embeddings never change model, whatever the label.
  if (facts.purpose === "embedding") return named ? [named] : suitable.filter(({ enabled }) => enabled).slice(0, 1);
  if (!named) return suitable;
  const mayDegrade = named.route === "relay" && accepts(named, facts);
  return mayDegrade ? [named, ...suitable.filter((model) => model.route === "local")] : [named];
}

function accepts(model: ModelFacts, { needs }: RouteFacts): boolean {
  return needs.every((kind) => model.accepts.includes(kind));
}

function objectionTo(model: ModelFacts, facts: RouteFacts): Refusal | undefined {
  const { labels, label, cell, workspace } = facts;
  if (!accepts(model, facts)) return "attachment_not_accepted";
  if (!model.enabled) return "not_enabled";
  if (model.route === "relay") {
    if (cell.tier !== "full") return "cell_sovereign";
    if (workspace.tier !== "full") return "workspace_sovereign";
    if (!clears(labels, facts.relayUpTo, label)) return "above_relay_limit";
    if (!facts.needs.every((kind) => facts.relayAttachments.includes(kind))) return "attachment_not_relayed";
  }
  if (!clears(labels, model.clearance, label)) return "above_provider_clearance";
  return insidePin(workspace.pin, model.region) ? undefined : "provider_outside_pin";
}

function objectionToPlace(model: ModelFacts, before: Candidate[], unwantedDegrade: boolean): Refusal | undefined {
  if (model.route === "relay" && before.at(-1)?.route === "local") return "after_local";
  return unwantedDegrade ? "degrade_declined" : undefined;
}
