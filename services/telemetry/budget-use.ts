import type { Attributes } from "@opentelemetry/api";
import type { Budget } from "../../cells/policy/budget.ts";
import type { Policy } from "../../cells/policy/policy.ts";
import { meanings } from "../quota/limits.ts";
import type { Spending } from "../store/usage-query.ts";

export type Use = { attributes: Attributes; spent: number; limit: number };

type Owned = { scope: "organization" | "workspace"; owner: string; key: keyof Budget; limit: number };

const maxBudgets = 500;

/** Daily and monthly budgets of organisations and workspaces. A user's or a key's would name a person. */
export class BudgetUse {
  /** An exporter repeats a gauge's last value for ever, so a budget that is gone must be set to 0. */
  readonly #shown = new Map<string, Use>();

  async read(policy: Policy, readSpending: () => Promise<Spending[]>): Promise<Use[]> {
    const budgets = budgetsOf(policy);
    const spent = totalsOf(budgets.size > 0 ? await readSpending() : []);
    const uses = Array.from(budgets, ([name, { scope, owner, key, limit }]): [string, Use] => {
      const attributes = { "cloister.scope": scope, "cloister.owner": owner, "cloister.budget": key };
      return [name, { attributes, spent: spent.get(name) ?? 0, limit }];
    });
    for (const [name, use] of this.#shown) this.#shown.set(name, { ...use, spent: 0, limit: 0 });
    // Where there is not room for all, the idle take none and the fullest come first.
    for (const [name, use] of uses.sort(([, one], [, other]) => other.spent / other.limit - one.spent / one.limit))
      if (this.#shown.has(name) || (use.spent > 0 && this.#shown.size < maxBudgets)) this.#shown.set(name, use);
    return [...this.#shown.values()];
  }
}

const scopes = ["organization", "workspace"] as const;
const keys = (Object.keys(meanings) as (keyof Budget)[]).filter((key) => meanings[key][1] !== "minute");

function budgetsOf({ workspaces }: Policy): Map<string, Owned> {
  const found = new Map<string, Owned>();
  for (const { id, organization, budgets } of workspaces.values())
    for (const scope of scopes) {
      const owner = scope === "workspace" ? id : (organization ?? "");
      for (const key of keys) {
        const limit = budgets[scope]?.[key];
        if (limit) found.set(`${scope} ${owner} ${key}`, { scope, owner, key, limit });
      }
    }
  return found;
}

function totalsOf(spending: Spending[]): Map<string, number> {
  const totals = new Map<string, number>();
  for (const row of spending)
    for (const key of keys) {
      const [measure, window] = meanings[key];
      if (window === "day" && !row.today) continue;
      const amount = measure === "cost" ? row.costMicros / 1e6 : row.tokens;
      for (const name of scopes.map((scope) => `${scope} ${row[scope]} ${key}`))
        totals.set(name, (totals.get(name) ?? 0) + amount);
    }
  return totals;
}
