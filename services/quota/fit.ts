import { likelyTokens, mostTokens } from "../../cells/turn/estimate.ts";
import type { Usage } from "../../cells/turn/model.ts";
import { costOf, type Demand } from "../../cells/turn/quota.ts";
import type { Amounts, Guard } from "./counters.ts";
import type { Limit } from "./limits.ts";
import type { Window } from "./periods.ts";

/** The shortest answer worth starting. A minute soon ends, so it is better waited out. */
const leastOutputTokens: Record<Window, number> = { minute: 256, day: 16, month: 16 };

/** What a turn will hold, and what must be free for that. */
export type Plan = Amounts & { usage: Usage; guards: Guard[] };

/** `left` is what has not been spent, and running turns have `reserved` part of it. */
export type Standing = { limit: Limit; left: number; reserved: number };

export function worstCase(demand: Demand, limits: Limit[]): Plan {
  return planOf(demand, limits, mostTokens(demand.size), demand.maxTokens ?? demand.maxOutputTokens);
}

/** What must be left under a limit for the turn to be worth starting. */
export function leastNeed(demand: Demand, limit: Limit): number {
  const { input, output } = ratesOf(demand, limit);
  return likelyTokens(demand.size) * input + leastOutput(demand, limit) * output;
}

/**
 * A turn that runs beside others must fit at its worst. The last of a budget goes to one turn at a time, on a cautious
 * estimate of its prompt, so that it is not left unused. Returns the limit to wait for, if running turns hold it.
 */
export function bestFit(demand: Demand, standings: Standing[]): Plan | { busy: Limit } {
  const limits = standings.map(({ limit }) => limit);
  const worst = worstCase(demand, limits);
  const tight = standings.filter(({ left, reserved }, at) => (worst.guards[at]?.need ?? 0) > left - reserved);
  const busy = tight.find(({ reserved }) => reserved > 0);
  if (busy) return { busy: busy.limit };

  let { inputTokens, outputTokens } = worst.usage;
  const cautious = Math.min(inputTokens, 2 * likelyTokens(demand.size));
  for (const { limit, left } of tight) {
    const { input, output } = ratesOf(demand, limit);
    if (output === 0) continue;
    const longest = Math.max(leastOutput(demand, limit), Math.floor((left - cautious * input) / output));
    outputTokens = Math.min(outputTokens, longest);
  }
  // It holds no more than is left, so that not even a crash is charged past the limit.
  for (const { limit, left } of tight) {
    const { input, output } = ratesOf(demand, limit);
    if (input > 0) inputTokens = Math.min(inputTokens, Math.floor((left - outputTokens * output) / input));
  }
  const plan = planOf(demand, limits, inputTokens, outputTokens);
  for (const guard of plan.guards) guard.need = tight.find(({ limit }) => limit === guard.limit)?.left ?? guard.need;
  return plan;
}

function planOf({ price }: Demand, limits: Limit[], inputTokens: number, outputTokens: number): Plan {
  const usage = { inputTokens, cachedTokens: 0, outputTokens };
  const [tokens, cost] = [inputTokens + outputTokens, costOf(usage, price)];
  const guards = limits.map((limit) => ({ limit, need: limit.measure === "cost" ? cost : tokens }));
  return { usage, tokens, cost, guards };
}

function leastOutput({ maxTokens, maxOutputTokens }: Demand, { window, amount }: Limit): number {
  return maxTokens ?? Math.min(maxOutputTokens, leastOutputTokens[window], Math.ceil(amount / 2));
}

function ratesOf({ price }: Demand, { measure }: Limit): { input: number; output: number } {
  return measure === "cost" && price ? price : { input: 1, output: 1 };
}
