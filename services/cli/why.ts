import { explain } from "../../cells/policy/explain.ts";
import type { Plan, RouteFacts } from "../../cells/policy/facts.ts";
import { higher } from "../../cells/policy/labels.ts";
import { route } from "../../cells/policy/route.ts";
import type { AttachmentKind } from "../../cells/turn/message.ts";
import { knownLabel, routeFacts, standingOf, type Who } from "../../cells/turn/site.ts";
import { listingsOf } from "../catalog.ts";
import { UsageError } from "../config/usage-error.ts";
import { withCell } from "./cell.ts";
import { type CellOption, configOf } from "./home.ts";
import { print, printJson } from "./output.ts";

type Options = CellOption &
  Who & { model: string; label?: string; attach?: AttachmentKind[]; embedding?: true; degrade: boolean; json?: true };

export async function why(options: Options): Promise<void> {
  const config = await configOf(options);
  const facts = await withCell(config, async ({ get }) => {
    const policy = (await get("policy")).current;
    const { tier, region = null, clearance = null } = config.cell;
    const site = { tier, region, clearance, catalog: listingsOf(config, await get("modelSettings")) };
    const floor = standingOf(site, policy, options).label;
    const { model, degrade, attach: needs = [], label: written = floor } = options;
    if (!policy.labels.includes(written.toLowerCase()))
      throw new UsageError(`--label takes one of: ${policy.labels.join(", ")}.`);
    const purpose = options.embedding ? "embedding" : (site.catalog.get(model)?.listing.purpose ?? "chat");
    return routeFacts(site, policy, options, {
      model,
      purpose,
      needs,
      degrade,
      label: higher(policy.labels, floor, knownLabel(policy, written)),
    });
  });
  const plan = route(facts);
  const explanation = sentences(facts, plan);
  if (options.json) printJson({ ...plan, facts, explanation });
  else print(explanation.join("\n"));
  if (plan.kind === "refused") process.exitCode = 1;
}

function sentences(facts: RouteFacts, plan: Plan): string[] {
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
    return `${place === 0 ? "It would go to" : "If that fails, to"} ${model}, ${how}.`;
  });
  return [...steps, setting, ...passedOver];
}
