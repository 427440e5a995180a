import type { Budget } from "../../cells/policy/budget.ts";
import type { PolicyDocument } from "../../cells/policy/schema.ts";
import { builtInServers, reaches } from "../../cells/tools/grant.ts";
import type { CellConfig } from "./cell-schema.ts";

/** Where cell.yaml and a policy contradict each other, in words. */
export function disagreements(config: CellConfig, policy: PolicyDocument): string[] {
  const { cell, providers, models, toolServers } = config;
  const { labels, organizations, workspaces } = policy;
  const problems: string[] = [];

  const clearances = [
    ["cell", cell] as const,
    ...providers.map((provider, at) => [`providers[${at}]`, provider] as const),
    ...toolServers.map((server, at) => [`toolServers[${at}]`, server] as const),
  ];
  for (const [path, { clearance }] of clearances) {
    if (clearance === undefined || labels.includes(clearance)) continue;
    problems.push(
      `${path}.clearance is "${clearance}", which is not one of the policy's labels (${labels.join(", ")})`,
    );
  }

  for (const { name, label } of [...(config.device?.folders ?? []), ...(config.device?.commands ?? [])]) {
    if (!labels.includes(label))
      problems.push(`the device's ${name} is labelled "${label}", which is not one of ${labels.join(", ")}`);
  }

  // In a fabric, a model may be another cell's.
  for (const { id, models: enabled = [] } of config.fabric ? [] : [...organizations, ...workspaces]) {
    const unknown = enabled.find((name) => !models.some((model) => model.name === name));
    if (unknown) problems.push(`${id} enables the model "${unknown}", which cell.yaml does not list`);
  }

  for (const { id, redaction } of workspaces) {
    const name = redaction.analyzer?.provider;
    if (name === undefined || providers.some((provider) => provider.name === name && provider.kind === "presidio"))
      continue;
    problems.push(
      `${id} names the analyzer "${name}", and cell.yaml has no provider of that name and the kind presidio`,
    );
  }

  const budgets = [
    ...organizations.map(({ budget }) => budget),
    ...workspaces.flatMap(({ budget, userBudget, keyBudget, members }) => [
      budget,
      userBudget,
      keyBudget,
      ...members.map((member) => member.budget),
    ]),
  ];
  const vendors = providers.filter(({ selfHosted }) => !selfHosted).map(({ name }) => name);
  const unpriced = models.find(({ provider = "", price }) => !price && vendors.includes(provider));
  if (unpriced && budgets.some(limitsCost))
    problems.push(`a budget limits cost, and the model ${unpriced.name} has no price in cell.yaml`);
  return problems;
}

/** What is sound, but probably not meant. A grant that fits no server may name a stateless caller's own tool. */
export function toolRemarks({ cell, toolServers }: CellConfig, workspaces: PolicyDocument["workspaces"]): string[] {
  const servers = [...builtInServers, ...toolServers.map(({ name }) => name)];
  const unused = toolServers
    .filter(({ selfHosted }) => !selfHosted && cell.tier === "sovereign")
    .map(({ name }) => `The tool server ${name} is not selfHosted, so this cell's tier never uses it.`);
  const unmatched = workspaces.flatMap(({ id, tools }) =>
    tools
      .filter((grant) => grant.name.includes(".") && !servers.some((server) => reaches(grant, server)))
      .map(({ name }) => `${id} grants ${name}, which fits no tool server. It applies only to a caller's own tools.`),
  );
  return [...unused, ...unmatched].slice(0, 20);
}

function limitsCost(budget: Budget | undefined): boolean {
  return (budget?.costPerDay ?? budget?.costPerMonth) !== undefined;
}
