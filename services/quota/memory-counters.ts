import type { Clock } from "../../cells/actor/clock.ts";
import type { Spending } from "../store/usage-query.ts";
import {
  type Claim,
  type Claimed,
  type Counted,
  type Counters,
  type Grant,
  type Hold,
  type Lease,
  periodOver,
  type Released,
  type Tally,
} from "./counters.ts";
import { type Counter, type Limit, ownersOf } from "./limits.ts";
import { type Count, Meter } from "./meter.ts";
import { dayMs, endOf } from "./periods.ts";

const noGrant: Grant = { allowed: 0, revision: 0, under: 0, others: 0 };

/** One process's counters. Everyone is metered, so that a budget added at noon knows of the morning. */
export class MemoryCounters implements Counters {
  readonly #meters = new Map<string, Meter>();
  readonly #clock: Clock;
  readonly #startMs: number;

  /** `spending` is the store's account of the month so far. */
  constructor(spending: Spending[], clock: Clock) {
    this.#clock = clock;
    this.#startMs = clock.nowMs();
    for (const { today, tokens, costMicros, ...names } of spending) {
      for (const [, owner] of ownersOf(names)) {
        for (const span of today ? (["day", "month"] as const) : (["month"] as const)) {
          const period = this.#meterOf(owner).period(span, this.#startMs);
          period.tokens.spent += tokens;
          period.cost.spent += costMicros;
        }
      }
    }
  }

  count(limits: Limit[]): Counted {
    const nowMs = this.#clock.nowMs();
    const passed = limits.every((limit) => this.#countOf(limit, nowMs).spent < limit.amount);
    if (passed) for (const limit of limits) this.#countOf(limit, nowMs).spent++;
    return { passed, tallies: limits.map((limit) => this.#tallyOf(limit, nowMs)) };
  }

  claim({ owners, atMs, guards, tokens, cost }: Claim): Claimed {
    const tallies = guards.map(({ limit }) => this.#tallyOf(limit, atMs));
    if (tallies.some(({ spent, reserved, allowed }, at) => spent + reserved + (guards[at]?.need ?? 0) > allowed))
      return { tallies, epoch: "", hold: undefined };
    const held = owners.map((owner) => this.#meterOf(owner).hold(atMs, tokens, cost));
    for (const [at, tally] of tallies.entries()) tally.reserved += guards[at]?.limit.measure === "cost" ? cost : tokens;
    const settle: Hold["settle"] = (used): void => {
      const nowMs = this.#clock.nowMs();
      for (const settleOne of held) settleOne(used, nowMs);
    };
    return { tallies, epoch: "", hold: { settle } };
  }

  watch(limits: Limit[], _atMs: number, wake: () => void): () => void {
    const meters = limits.map(({ owner }) => this.#meterOf(owner));
    for (const { waiting } of meters) waiting.add(wake);
    return (): void => {
      for (const { waiting } of meters) waiting.delete(wake);
    };
  }

  async grant({ counter, atMs, home }: Lease, grant: Grant, epoch: string): Promise<void> {
    const count = this.#countOf(counter, atMs);
    count.grants ??= new Map();
    if (epoch === "" && grant.revision > (count.grants.get(home)?.revision ?? 0)) count.grants.set(home, grant);
  }

  async release({ counter, atMs, home }: Lease, least: number): Promise<Released> {
    const count = this.#countOf(counter, atMs);
    const { spent, reserved } = count;
    count.grants ??= new Map();
    const grant = count.grants.get(home) ?? noGrant;
    const revision = Math.max(grant.revision, least);
    count.grants.set(home, { ...grant, allowed: Math.min(grant.allowed, spent + reserved), revision });
    return { spent, reserved, revision };
  }

  #tallyOf(limit: Limit, atMs: number): Tally {
    const { spent, reserved, endMs, grants } = this.#countOf(limit, atMs);
    if (limit.home === undefined) return { spent, reserved, endMs, allowed: limit.amount, others: 0 };
    const { allowed, under, others } = grants?.get(limit.home) ?? noGrant;
    return { spent, reserved, endMs, allowed: under <= limit.amount ? allowed : 0, others };
  }

  #countOf({ owner, measure, window }: Counter, atMs: number): Count {
    const meter = this.#meterOf(owner);
    if (window === "minute") return meter.minute(measure === "requests" ? measure : "tokens", this.#clock.nowMs());
    const knownFromMs = Math.max(this.#startMs, this.#clock.nowMs() - 2 * dayMs);
    if (endOf(window, atMs) <= knownFromMs) throw periodOver();
    return meter.period(window, atMs)[measure === "cost" ? measure : "tokens"];
  }

  #meterOf(owner: string): Meter {
    let meter = this.#meters.get(owner);
    if (!meter) {
      meter = new Meter();
      this.#meters.set(owner, meter);
    }
    return meter;
  }
}
