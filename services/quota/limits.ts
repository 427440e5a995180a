import type { Budget } from "../../cells/policy/budget.ts";
import { memberOf, type Person } from "../../cells/policy/people.ts";
import type { Policy } from "../../cells/policy/policy.ts";
import { endOf, type Window } from "./periods.ts";

export type Scope = "organization" | "workspace" | "user" | "key";
export type Measure = "requests" | "tokens" | "cost";

/** Who a turn is charged to. `key` is empty on the cell's own command line. */
export type Spender = Person & Record<"workspace" | "key", string>;

/** `owner` names one organisation, workspace, user or key. */
export type Counter = { owner: string; measure: Measure; window: Window };

export type Limit = Counter & {
  scope: Scope;
  /** In millionths of the currency where it is a cost. */
  amount: number;
  /** The cell that leases it out. Absent where this cell's counters have all of it. */
  home: string | undefined;
};

export type Account = { spender: Spender; owners: string[]; limits: Limit[] };

export const meanings: Record<keyof Budget, [Measure, Window]> = {
  tokensPerMonth: ["tokens", "month"],
  tokensPerDay: ["tokens", "day"],
  costPerMonth: ["cost", "month"],
  costPerDay: ["cost", "day"],
  tokensPerMinute: ["tokens", "minute"],
  requestsPerMinute: ["requests", "minute"],
};

export function ownersOf({ organization, workspace, user, key }: Record<Scope, string>): [Scope, string][] {
  const names: Record<Scope, string> = { organization, workspace, user: `${workspace} ${user}`, key };
  return (Object.keys(names) as Scope[])
    .filter((scope) => names[scope] !== "")
    .map((scope) => [scope, `${scope} ${names[scope]}`]);
}

export function accountOf(policy: Policy, spender: Spender, inFabric: boolean): Account {
  const workspace = policy.workspaces.get(spender.workspace);
  const budgets = { ...workspace?.budgets, user: memberOf(workspace, spender)?.budget };
  const owners = ownersOf({ ...spender, organization: workspace?.organization ?? "" });
  const limits = owners.flatMap(([scope, owner]) =>
    Object.entries(meanings).flatMap(([key, [measure, window]]): Limit[] => {
      const size = budgets[scope]?.[key as keyof Budget];
      if (size === undefined) return [];
      const keeper = workspace?.homes[scope === "organization" ? scope : "workspace"];
      // A budget that names no home has no keeper, and so refuses: each cell must not get the whole of it.
      const home = inFabric && window !== "minute" ? (keeper ?? "") : undefined;
      return [{ scope, owner, measure, window, amount: measure === "cost" ? Math.round(size * 1e6) : size, home }];
    }),
  );
  return { spender, owners: owners.map(([, owner]) => owner), limits };
}

/** The same in every cell, and different in each day or month. */
export function nameOf({ owner, measure, window }: Counter, atMs: number): string {
  return `${measure} ${window} ${window === "minute" ? 0 : endOf(window, atMs)} ${owner}`;
}

export function describeLimit({ scope, measure, window, amount }: Limit): string {
  const size = measure === "cost" ? `a cost of ${amount / 1e6}` : `${amount} ${measure}`;
  return `The ${scope}'s limit is ${size} a ${window}`;
}
