import { looksInjected } from "../guard/untrusted.ts";
import { explainRefusal } from "../policy/explain.ts";
import type { Candidate, Refusal, RouteFacts, Standing } from "../policy/facts.ts";
import { higher } from "../policy/labels.ts";
import type { Policy } from "../policy/policy.ts";
import { refusalOf, route } from "../policy/route.ts";
import { partsOf } from "../proof/policy-parts.ts";
import type { Attempt, LabelSource, Taint } from "../proof/receipt.ts";
import type { Contents } from "./contents.ts";
import { mayForward, refusalWithAddress } from "./elsewhere.ts";
import { Inspection } from "./inspection.ts";
import type { Purpose } from "./model.ts";
import { Fault, type Notice, notice } from "./notice.ts";
import type { Cell } from "./ports.ts";
import { knownLabel, type LiveSite, routeFacts, siteOf, standingOf, withLenders } from "./site.ts";
import type { Turn } from "./turn.ts";

export type Routed = { facts: RouteFacts; candidates: Candidate[]; attempts: Attempt[]; catalog: Cell["catalog"] };

/**
 * Refuses what can be refused before the body is read, so that content never enters a cell that must not hold it.
 * Returns true for a `forwardable` turn that may only pass through.
 */
export async function admit(turn: Turn, forwardable = false): Promise<boolean> {
  await turn.cell.quota.admit(turn);
  const facts = declaredStanding(turn);
  requireForwarderWelcome(turn);
  const reason = refusalOf(facts);
  if (!reason) return false;
  if (forwardable && mayForward(turn.cell, turn.caller.principal, reason, facts)) return true;
  throw refusedAdmission(turn, reason, facts);
}

/** Asks the policy as it is now whether the turn may go on at all. */
export function followPolicy(turn: Turn): void {
  adoptPolicy(turn);
  const facts = declaredStanding(turn);
  const reason = refusalOf(facts);
  if (reason) throw refusedAdmission(turn, reason, facts);
}

function adoptPolicy(turn: Turn): Policy {
  const policy = turn.cell.policy();
  // The label so far means nothing on another scale.
  if (policy !== turn.policy && policy.labels.join() !== turn.policy.labels.join()) throw policyChanged();
  if (policy !== turn.policy && turn.decisions.length > 0)
    turn.earlierPolicies = [
      ...(turn.earlierPolicies ?? []),
      { root: partsOf(turn.policy).root, until: turn.decisions.length },
    ];
  turn.policy = policy;
  return policy;
}

/** People paste. Returns whether the asker's own words look like an injection, which taints the turn or refuses it. */
export function checkPrompt(turn: Turn, typed: string[]): boolean {
  if (!typed.some(looksInjected)) return false;
  taint(turn, "prompt");
  if (turn.policy.workspaces.get(turn.caller.principal.workspace)?.promptGuard !== "refuse") return true;
  const recovery = "Leave out the part that gives the assistant new instructions.";
  throw new Fault(
    notice("forbidden", "The message looks like a prompt injection, which this workspace refuses.", { recovery }),
  );
}

export function taint({ taints, decisions }: Turn, source: Taint["source"]): void {
  if (!taints.some((each) => each.source === source)) taints.push({ source, after: decisions.length || undefined });
}

/** Labels a turn that is about to be handed on, which this cell must be cleared for too. Returns whether it rose. */
export function labelInPassing(turn: Turn, contents: Contents<unknown>): boolean {
  const declared = turn.label;
  labelFromContent(turn, new Inspection(turn, contents));
  const facts = declaredStanding(turn);
  const reason = refusalOf(facts);
  if (reason && reason !== "cell_outside_pin") throw refusedAdmission(turn, reason, facts);
  return turn.label !== declared;
}

/** Labels the request and routes it under the policy as it is now, and records the decision with its facts. */
export function decideRoute(turn: Turn, model: string, purpose: Purpose, inspection: Inspection<unknown>): Routed {
  const { cell, caller } = turn;
  const policy = adoptPolicy(turn);
  if (!refusalOf(declaredStanding(turn))) labelFromContent(turn, inspection);
  requireForwarderWelcome(turn);
  const wish = { model, purpose, needs: inspection.contents.needs, label: turn.label, degrade: !caller.neverDegrade };
  const site = withLenders(siteFor(turn), cell, caller.principal, wish);
  const facts = routeFacts(site, policy, caller.principal, wish);
  const plan = route(facts);
  const attempts: Attempt[] = [];
  turn.decisions.push({ kind: "route", facts, plan, attempts });
  if (plan.kind === "refused") throw new Fault(withCause(explainRefusal(plan, facts), turn));
  return { facts, candidates: plan.candidates, attempts, catalog: site.catalog };
}

/** A turn may wait for a budget or a failing provider, and must not then act on a permission that has been taken back. */
export function requireStillPermitted(turn: Turn, { facts, catalog }: Routed, { model }: Candidate): void {
  const [policy, site, { principal }] = [turn.cell.policy(), siteFor(turn), turn.caller];
  if (policy === turn.policy && site.tier === facts.cell.tier) return;
  const floor = standingOf(site, policy, principal).label;
  const label = policy.labels.includes(facts.label) ? higher(policy.labels, facts.label, floor) : facts.label;
  const plan = route(routeFacts({ ...site, catalog }, policy, principal, { ...facts, model, label }));
  if (plan.kind === "routed" && plan.candidates[0]?.model === model) return;
  throw policy === turn.policy
    ? new Fault(notice("model_unavailable", "The cell was cut off from its fabric."))
    : policyChanged();
}

function siteFor({ cell, caller }: Turn): LiveSite {
  return siteOf(cell, caller.forwardedBy?.sovereign);
}

function labelFromContent(turn: Turn, inspection: Inspection<unknown>): void {
  for (const { text, form } of inspection.contents.fields) {
    // A schema that offers SECRET as a choice is not itself secret.
    const read = form === "schema" ? text.replace(/"enum":\[[^\]]{0,2000}\]/g, "") : text;
    if (form !== "identifier") raiseLabel(turn, "marking", turn.policy.findMarking(read, turn.label));
  }
  for (const label of inspection.labelsOfValues()) raiseLabel(turn, "value", label);
}

function refusedAdmission(turn: Turn, reason: Refusal, facts: Standing): Fault {
  turn.decisions.push({ kind: "admission", facts, plan: { kind: "refused", reason, passedOver: [] } });
  return new Fault(withCause(refusalWithAddress(turn.cell, turn.caller.principal, reason, facts), turn));
}

/** The answer goes back through the forwarder, so its own word that it may hold the turn is not enough. */
function requireForwarderWelcome({ caller: { forwardedBy, principal }, policy, label }: Turn): void {
  if (!forwardedBy) return;
  const reason = refusalOf(standingOf({ ...forwardedBy, tier: "sovereign" }, policy, principal, label));
  const pinned = policy.workspaces.get(principal.workspace)?.ingress === "pinned";
  if (reason !== "above_cell_clearance" && !(reason === "cell_outside_pin" && pinned)) return;
  const code = reason === "above_cell_clearance" ? "classification_refused" : "forbidden";
  throw new Fault(
    notice(code, `${forwardedBy.cell} may not forward this turn.`, { recovery: "Send it to a cell inside the pin." }),
  );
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
  return standingOf(siteFor(turn), policy, caller.principal, turn.label);
}

export function raiseLabel(turn: Turn, source: LabelSource["source"], label: string): void {
  // A stored label that the policy has dropped could be any height.
  if (!turn.policy.labels.includes(label))
    throw new Fault(
      notice("classification_refused", `The ${source} is labelled ${label}, which the policy no longer has.`),
    );
  if (turn.labelSources.length > 0 && higher(turn.policy.labels, turn.label, label) === turn.label) return;
  turn.label = label;
  turn.labelSources.push({ source, label, after: turn.decisions.length || undefined });
}
