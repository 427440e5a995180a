import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Headroom } from "../../cells/turn/quota.ts";
import type { Tally } from "./counters.ts";
import { describeLimit, type Limit } from "./limits.ts";

/** `returned` is what the turn has given back since the tallies were taken. */
export function noteHeadroom(headroom: Headroom, limits: Limit[], tallies: Tally[], nowMs: number, returned = 0): void {
  let first = true;
  for (const [at, { measure, amount }] of limits.entries()) {
    if (measure === "cost") continue;
    const { spent, reserved, others, endMs } = tallies[at] as Tally;
    const remaining = Math.max(0, amount - others - spent - reserved + returned);
    if (first || remaining < (headroom[measure]?.remaining ?? 0))
      headroom[measure] = { limit: amount, remaining, resetMs: Math.max(0, endMs - nowMs) };
    first = false;
  }
}

export function usedUp(limit: Limit): Fault {
  if (limit.measure === "requests")
    return new Fault(notice("rate_limited", `${describeLimit(limit)}, and it is reached.`));
  const message = `${describeLimit(limit)}, and too little of it is left for this request.`;
  const recovery = `Send less, or a lower max_tokens; or wait for the next ${limit.window}.`;
  return new Fault(notice(limit.window === "minute" ? "rate_limited" : "usage_limit", message, { recovery }));
}

export function neverFits(limit: Limit): Fault {
  const recovery = "Send less, or a lower max_tokens, or ask an operator to raise the limit.";
  return new Fault(notice("usage_limit", `${describeLimit(limit)}, and this request alone needs more.`, { recovery }));
}

export function heldByOthers(limit: Limit): Fault {
  return new Fault(notice("rate_limited", `${describeLimit(limit)}, and running turns hold the rest of it.`));
}

export function unpriced(limit: Limit): Fault {
  const recovery = "Choose another model, or ask an operator to give this one a price.";
  return new Fault(notice("usage_limit", `${describeLimit(limit)}, and this model has no price.`, { recovery }));
}

export function keeperAway(limit: Limit): Fault {
  const state = `This cell needs a share of it, and cannot get one from the home cell, ${limit.home || "which is not set"}`;
  const recovery = "Try again shortly. If it goes on, ask an operator to check that cell, and `home` in the policy.";
  return new Fault(notice("overloaded", `${describeLimit(limit)}. ${state}.`, { recovery }));
}
