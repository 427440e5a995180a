import type { Clock } from "../../cells/actor/clock.ts";
import type { Policy } from "../../cells/policy/policy.ts";
import type { Demand, Quota, Reservation } from "../../cells/turn/quota.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import type { Claimed, Counted, Counters, Hold, Tally } from "./counters.ts";
import { bestFit, leastNeed, type Plan, type Standing, worstCase } from "./fit.ts";
import type { Holder, Supply } from "./holder.ts";
import { type Account, accountOf, type Limit } from "./limits.ts";
import { Patience } from "./patience.ts";
import { heldByOthers, keeperAway, neverFits, noteHeadroom, unpriced, usedUp } from "./refusals.ts";

/** Races that a turn may lose before it pauses between tries. */
const eagerTries = 3;

type Sorted = Account & Record<"requests" | "tokens" | "spending", Limit[]>;

/** One round-trip's call on the budgets. */
type Bid = { turn: Turn; demand: Demand; account: Account; limits: Limit[] };

/** Decides what a turn may use. Only a claim on the counters makes it so, and a failed one is decided again. */
export class Ledger implements Quota {
  readonly #counters: Counters;
  readonly #clock: Clock;
  readonly #holder: Holder | undefined;
  readonly #accounts = new WeakMap<Policy, Map<string, Sorted>>();

  /** In a fabric, `holder` gets this cell its allowances. */
  constructor(counters: Counters, clock: Clock, holder?: Holder) {
    this.#counters = counters;
    this.#clock = clock;
    this.#holder = holder;
  }

  admit(turn: Turn): void | Promise<void> {
    const { requests } = this.#accountOf(turn);
    if (requests.length === 0) return;
    const judge = ({ passed, tallies }: Counted): void => {
      noteHeadroom(turn.headroom, requests, tallies, this.#clock.nowMs());
      if (passed) return;
      const full = tallies.findIndex(({ spent, allowed }) => spent >= allowed);
      turn.headroom.retryMs = (tallies[full] as Tally).endMs - this.#clock.nowMs();
      throw usedUp(requests[full] as Limit);
    };
    const counted = this.#counters.count(requests);
    return counted instanceof Promise ? counted.then(judge) : judge(counted);
  }

  reserve(turn: Turn, demand: Demand): Reservation | Promise<Reservation> {
    const account = this.#accountOf(turn);
    if (demand.relayed && !demand.price) {
      const costly = account.spending.find(({ measure }) => measure === "cost");
      if (costly) throw unpriced(costly);
    }
    const bid = { turn, demand, account, limits: demand.price ? account.spending : account.tokens };
    const worst = worstCase(demand, bid.limits);
    const next = ({ hold, tallies }: Claimed): Reservation | Promise<Reservation> =>
      hold ? this.#reservationOf(bid, worst, hold, tallies) : this.#contend(bid, worst);
    const claimed = this.#claim(bid, worst);
    return claimed instanceof Promise ? claimed.then(next) : next(claimed);
  }

  /** The worst case does not fit: ask the home cells for more, make do with less, wait, or refuse. */
  async #contend(bid: Bid, worst: Plan): Promise<Reservation> {
    const { turn, demand, account, limits } = bid;
    const patience = new Patience(this.#clock, turn.caller.signal);
    const unwatch = this.#counters.watch(limits, turn.startedAtMs, patience.wake);
    try {
      for (let lost = 0; ; ) {
        turn.caller.signal.throwIfAborted();
        let [plan, claimed] = [worst, await this.#claim(bid, worst)];
        let busy: Limit | undefined;
        if (!claimed.hold) {
          this.#refuseIfSpent(bid, claimed.tallies);
          const supplies = await this.#holder?.topUp(account.spender, turn.startedAtMs, worst.guards, claimed);
          if (supplies) claimed = await this.#claim(bid, worst);
          const standings = claimed.hold ? undefined : standingsOf(worst, claimed.tallies, supplies);
          if (standings) {
            this.#refuseIfSpent(bid, claimed.tallies, standings, supplies);
            const fit = bestFit(demand, standings);
            if ("busy" in fit) busy = fit.busy;
            else [plan, claimed] = [fit, await this.#claim(bid, fit)];
          }
        }
        if (claimed.hold) return this.#reservationOf(bid, plan, claimed.hold, claimed.tallies);
        if (patience.spent) throw heldByOthers(busy ?? (limits[0] as Limit));
        if (busy || ++lost > eagerTries) await patience.pause();
      }
    } finally {
      unwatch();
      patience.end();
    }
  }

  /** Without `standings`, it goes by this cell's spending alone, which needs no call. */
  #refuseIfSpent(bid: Bid, tallies: Tally[], standings?: Standing[], supplies?: (Supply | undefined)[]): void {
    const { turn, demand, limits } = bid;
    for (const [at, limit] of limits.entries()) {
      const { spent, endMs } = tallies[at] as Tally;
      const need = leastNeed(demand, limit);
      if (need <= (standings?.[at]?.left ?? limit.amount - spent)) continue;
      const nowMs = this.#clock.nowMs();
      noteHeadroom(turn.headroom, limits, tallies, nowMs);
      if (need > limit.amount) throw neverFits(limit);
      if (supplies?.[at] === "away") throw keeperAway(limit);
      turn.headroom.retryMs = Math.max(0, endMs - nowMs);
      throw usedUp(limit);
    }
  }

  #claim({ turn, account }: Bid, { guards, tokens, cost }: Plan): Claimed | Promise<Claimed> {
    const { id, startedAtMs } = turn;
    return this.#counters.claim({ turn: id, owners: account.owners, atMs: startedAtMs, guards, tokens, cost });
  }

  #reservationOf({ turn, demand, limits }: Bid, plan: Plan, hold: Hold, tallies: Tally[]): Reservation {
    const limited = limits.length > 0;
    if (limited) noteHeadroom(turn.headroom, limits, tallies, this.#clock.nowMs());
    const reservation: Reservation = {
      maxTokens: limited ? plan.usage.outputTokens : demand.maxTokens,
      atMost: limited ? { usage: plan.usage, costMicros: plan.cost } : undefined,
      settle: (tokens, cost): void => {
        const inAll = { tokens: turn.usage.inputTokens + turn.usage.outputTokens, cost: turn.costMicros };
        hold.settle({ tokens, cost }, inAll);
        if (limited) noteHeadroom(turn.headroom, limits, tallies, this.#clock.nowMs(), plan.tokens - tokens);
      },
    };
    if (hold.confirm) reservation.confirm = hold.confirm;
    return reservation;
  }

  #accountOf({ policy, caller: { principal, key } }: Turn): Sorted {
    let accounts = this.#accounts.get(policy);
    if (!accounts) {
      accounts = new Map();
      this.#accounts.set(policy, accounts);
    }
    const { id, workspace, user, groups } = principal;
    // The same person's next token may name other groups, with another budget.
    const name = groups ? [key ?? id, ...groups].join("\n") : (key ?? id);
    let sorted = accounts.get(name);
    if (!sorted) {
      const spender = { workspace, user, key: key ?? "", ...(groups && { groups }) };
      const account = accountOf(policy, spender, this.#holder !== undefined);
      sorted = {
        ...account,
        requests: account.limits.filter(({ measure }) => measure === "requests"),
        tokens: account.limits.filter(({ measure }) => measure === "tokens"),
        spending: account.limits.filter(({ measure }) => measure !== "requests"),
      };
      accounts.set(name, sorted);
    }
    return sorted;
  }
}

/** Absent if an allowance is short though its keeper may have more, as when other turns took what it gave. */
function standingsOf(worst: Plan, tallies: Tally[], supplies?: (Supply | undefined)[]): Standing[] | undefined {
  const standings: Standing[] = [];
  for (const [at, { limit, need }] of worst.guards.entries()) {
    const { spent, reserved, allowed } = tallies[at] as Tally;
    const supply = supplies?.[at];
    let elsewhere = 0;
    if (limit.home !== undefined && spent + reserved + need > allowed && supply !== "away") {
      if (!supply?.last || allowed < supply.allowed) return undefined;
      elsewhere = supply.running;
    }
    standings.push({ limit, left: allowed + elsewhere - spent, reserved: reserved + elsewhere });
  }
  return standings;
}
