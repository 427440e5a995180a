import { explain } from "../policy/explain.ts";
import type { Plan, RouteFacts } from "../policy/facts.ts";
import { higher } from "../policy/labels.ts";
import type { Policy } from "../policy/policy.ts";
import { route } from "../policy/route.ts";
import type { AttachmentKind } from "./message.ts";
import { knownLabel, routeFacts, type Site, stagesFor, standingOf, type Who, type Wish } from "./site.ts";

/** A turn as an operator describes it. */
export type Question = Who & {
  model: string;
  label?: string | undefined;
  attach?: AttachmentKind[];
  embedding?: boolean;
  degrade: boolean;
};

export type Explained = Plan & { facts: RouteFacts; explanation: string[] };

export function wishOf(site: Site, policy: Policy, question: Question): Wish {
  const floor = standingOf(site, policy, question).label;
  const { model, degrade, attach: needs = [], label = floor } = question;
  const purpose = question.embedding ? "embedding" : (site.catalog.get(model)?.listing.purpose ?? "chat");
  return { model, purpose, needs, degrade, label: higher(policy.labels, floor, knownLabel(policy, label)) };
}

/** The route that the turn would take on this site, and the reasons in words. */
export function explainRoute(site: Site, policy: Policy, question: Question): Explained {
  const wish = wishOf(site, policy, question);
  const facts = routeFacts(site, policy, question, wish);
  const plan = route(facts);
  return { ...plan, facts, explanation: sentences(facts, plan, stagesFor(site, wish) !== undefined) };
}

function sentences(facts: RouteFacts, plan: Plan, staged: boolean): string[] {
  const { label, cell, workspace } = facts;
  const pin = workspace.pin ? `pinned to ${workspace.pin.join(", ")}` : "not pinned";
  const setting = `The turn is ${label}. The cell's tier is ${cell.tier}; the workspace's is ${workspace.tier}, and it is ${pin}.`;
  const passedOver = plan.passedOver.map(
    ({ model, reason }) => `Passed over: ${explain(reason, facts, model).message}`,
  );
  if (plan.kind === "refused") {
    const { code, message, recovery } = explain(plan.reason, facts, plan.passedOver[0]?.model);
    return [`Refused with ${code}.${passedOver.length > 0 ? "" : ` ${message}`}`, setting, ...passedOver, recovery];
  }
  const steps = plan.candidates.map(({ model, route, degraded }, place) => {
    const how =
      route === "relay"
        ? "by relay to its vendor, with personal data aliased"
        : `on a local route${degraded ? ", marked as degraded" : ""}`;
    return `${place === 0 ? "It would go to" : `If that fails${staged ? " or is not confident" : ""}, to`} ${model}, ${how}.`;
  });
  return [...steps, setting, ...passedOver];
}
