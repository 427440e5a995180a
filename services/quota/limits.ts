import type { Budget } from "../../cells/policy/budget.ts";
import type { Measure, Meter, Window } from "./meter.ts";

export type Scope = "organization" | "workspace" | "user" | "key";

/** `amount` is in millionths of the currency where it is a cost. */
export type Limit = { scope: Scope; meter: Meter; measure: Measure; window: Window; amount: number };

const meanings: Record<keyof Budget, [Measure, Window]> = {
  tokensPerMonth: ["tokens", "month"],
  tokensPerDay: ["tokens", "day"],
  costPerMonth: ["cost", "month"],
  costPerDay: ["cost", "day"],
  tokensPerMinute: ["tokens", "minute"],
  requestsPerMinute: ["requests", "minute"],
};

export function limitsOf(scope: Scope, meter: Meter, budget: Budget | undefined): Limit[] {
  return Object.entries(meanings).flatMap(([key, [measure, window]]) => {
    const amount = budget?.[key as keyof Budget];
    return amount === undefined
      ? []
      : { scope, meter, measure, window, amount: measure === "cost" ? Math.round(amount * 1e6) : amount };
  });
}

export function describeLimit({ scope, measure, window, amount }: Limit): string {
  const size = measure === "cost" ? `a cost of ${amount / 1e6}` : `${amount} ${measure}`;
  return `The ${scope}'s limit is ${size} a ${window}`;
}
