import type { Policy } from "../../cells/policy/policy.ts";
import { likelyTokens, mostTokens } from "../../cells/turn/estimate.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { costOf, type Demand, type Quota, type Reservation } from "../../cells/turn/quota.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import type { Spending } from "../store/usage-query.ts";
import { describeLimit, type Limit, limitsOf, type Scope } from "./limits.ts";
import { Meter, type Window } from "./meter.ts";

/** How long a turn waits for running ones to give back what they did not use. */
const maxWaitMs = 30_000;

/** The shortest answer worth starting. A minute soon ends, so it is better waited out. */
const leastOutputTokens: Record<Window, number> = { minute: 256, day: 16, month: 16 };

const allWindows: Window[] = ["minute", "day", "month"];

type Account = { meters: Meter[]; requests: Limit[]; spending: Limit[] };

/** One process's budgets. Everyone is metered, so that a budget added at noon knows of the morning. */
export class Ledger implements Quota {
  readonly #meters = new Map<string, Meter>();
  readonly #accounts = new WeakMap<Policy, Map<string, Account>>();

  /** `spending` is the store's account of the month so far. */
  constructor(spending: Spending[], nowMs: number) {
    for (const { today, tokens, costMicros, ...names } of spending) {
      for (const [, meter] of this.#metersOf(names))
        meter.spend(today ? ["day", "month"] : ["month"], tokens, costMicros, nowMs);
    }
  }

  admit(turn: Turn): void {
    const { requests } = this.#accountOf(turn);
    const nowMs = turn.startedAtMs;
    const full = requests.find(({ meter, amount }) => meter.spent("minute", nowMs).requests >= amount);
    if (!full) for (const { meter } of requests) meter.spent("minute", nowMs).requests++;
    noteHeadroom(turn, requests, nowMs);
    if (full) throw refusal(turn, full, "and it is reached", nowMs);
  }

  reserve(turn: Turn, demand: Demand, deadlineMs = turn.cell.nowMs() + maxWaitMs): Reservation | Promise<Reservation> {
    const { meters, spending } = this.#accountOf(turn);
    const limits = demand.price ? spending : spending.filter(({ measure }) => measure === "tokens");
    const nowMs = turn.cell.nowMs();
    let output = demand.maxTokens ?? demand.maxOutputTokens;
    let busy: Limit | undefined;
    for (const limit of limits) {
      const fits = affordable(limit, demand, nowMs);
      if (fits === "never") {
        noteHeadroom(turn, limits, nowMs);
        if (limit.meter.spent(limit.window, nowMs)[limit.measure] === 0) throw neverFits(limit);
        throw refusal(turn, limit, "and too little of it is left for this request", nowMs);
      }
      if (fits === "later") busy = limit;
      else output = Math.min(output, fits);
    }
    if (busy) return this.#whenFreed(turn, busy, deadlineMs).then(() => this.reserve(turn, demand, deadlineMs));

    const usage = { inputTokens: mostTokens(demand.size), cachedTokens: 0, outputTokens: output };
    const [tokens, cost] = [usage.inputTokens + output, costOf(usage, demand.price)];
    for (const { reserved } of meters) {
      reserved.tokens += tokens;
      reserved.cost += cost;
    }
    noteHeadroom(turn, limits, nowMs);
    return {
      maxTokens: limits.length > 0 ? output : demand.maxTokens,
      atMost: limits.length > 0 ? { usage, costMicros: cost } : undefined,
      settle(usedTokens, usedCost): void {
        const endMs = turn.cell.nowMs();
        for (const meter of meters) {
          meter.reserved.tokens -= tokens;
          meter.reserved.cost -= cost;
          meter.spend(allWindows, usedTokens, usedCost, endMs);
          for (const wake of meter.waiting) wake();
        }
        noteHeadroom(turn, limits, endMs);
      },
    };
  }

  #whenFreed(turn: Turn, limit: Limit, deadlineMs: number): Promise<void> {
    const { signal } = turn.caller;
    return new Promise((resolve, reject) => {
      const leave = (act: () => void) => (): void => {
        clearTimeout(timer);
        limit.meter.waiting.delete(wake);
        signal.removeEventListener("abort", abort);
        act();
      };
      const wake = leave(resolve);
      const abort = leave(() => reject(signal.reason));
      const giveUp = (): void =>
        reject(new Fault(notice("rate_limited", `${describeLimit(limit)}, and running turns hold the rest of it.`)));
      const timer = setTimeout(leave(giveUp), deadlineMs - turn.cell.nowMs());
      limit.meter.waiting.add(wake);
      if (signal.aborted) abort();
      else signal.addEventListener("abort", abort);
    });
  }

  #accountOf({ policy, caller: { principal, key } }: Turn): Account {
    let accounts = this.#accounts.get(policy);
    if (!accounts) {
      accounts = new Map();
      this.#accounts.set(policy, accounts);
    }
    let account = accounts.get(key ?? principal.id);
    if (!account) {
      const workspace = policy.workspaces.get(principal.workspace);
      const budgets = { ...workspace?.budgets, user: workspace?.members.get(principal.user)?.budget };
      const scopes = this.#metersOf({ ...principal, organization: workspace?.organization ?? "", key: key ?? "" });
      const limits = scopes.flatMap(([scope, meter]) => limitsOf(scope, meter, budgets[scope]));
      const requests = limits.filter(({ measure }) => measure === "requests");
      account = {
        meters: scopes.map(([, meter]) => meter),
        requests,
        spending: limits.filter((limit) => !requests.includes(limit)),
      };
      accounts.set(key ?? principal.id, account);
    }
    return account;
  }

  #metersOf({ organization, workspace, user, key }: Record<Scope, string>): [Scope, Meter][] {
    const names: Record<Scope, string> = { organization, workspace, user: `${workspace} ${user}`, key };
    return (Object.keys(names) as Scope[])
      .filter((scope) => names[scope] !== "")
      .map((scope) => {
        const meter = this.#meters.get(`${scope} ${names[scope]}`) ?? new Meter();
        this.#meters.set(`${scope} ${names[scope]}`, meter);
        return [scope, meter];
      });
  }
}

/**
 * The longest answer that fits under a limit. A turn that runs beside others must fit at its worst. The last of a
 * budget goes to one turn at a time, on a cautious estimate of its prompt, so that it is not left unused.
 */
function affordable(
  { meter, measure, window, amount }: Limit,
  demand: Demand,
  nowMs: number,
): number | "later" | "never" {
  const { size, maxTokens, maxOutputTokens, price } = demand;
  const { input, output } = measure === "cost" && price ? price : { input: 1, output: 1 };
  const left = amount - meter.spent(window, nowMs)[measure];
  const wanted = maxTokens ?? maxOutputTokens;
  if (mostTokens(size) * input + wanted * output <= left - meter.reserved[measure]) return wanted;
  const least = maxTokens ?? Math.min(wanted, leastOutputTokens[window], Math.ceil(amount / 2));
  if (likelyTokens(size) * input + least * output > left) return "never";
  if (meter.reserved[measure] > 0) return "later";
  const cautious = Math.min(mostTokens(size), 2 * likelyTokens(size));
  return output === 0 ? wanted : Math.max(least, Math.floor((left - cautious * input) / output));
}

function noteHeadroom({ headroom }: Turn, limits: Limit[], nowMs: number): void {
  let first = true;
  for (const { meter, measure, window, amount } of limits) {
    if (measure === "cost") continue;
    const spent = meter.spent(window, nowMs);
    const remaining = Math.max(0, amount - spent[measure] - meter.reserved[measure]);
    if (first || remaining < (headroom[measure]?.remaining ?? 0))
      headroom[measure] = { limit: amount, remaining, resetMs: spent.endMs - nowMs };
    first = false;
  }
}

function refusal(turn: Turn, limit: Limit, state: string, nowMs: number): Fault {
  turn.headroom.retryMs = limit.meter.spent(limit.window, nowMs).endMs - nowMs;
  const brief = limit.window === "minute";
  const recovery = `Send less, or a lower max_tokens; or wait for the next ${limit.window}.`;
  const more = limit.measure === "requests" ? {} : { recovery };
  return new Fault(notice(brief ? "rate_limited" : "usage_limit", `${describeLimit(limit)}, ${state}.`, more));
}

function neverFits(limit: Limit): Fault {
  const recovery = "Send less, or a lower max_tokens, or ask an operator to raise the limit.";
  return new Fault(notice("usage_limit", `${describeLimit(limit)}, and this request alone needs more.`, { recovery }));
}
