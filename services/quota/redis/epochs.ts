import { randomUUID } from "node:crypto";
import type { Redis, Result } from "ioredis";
import type { Clock } from "../../../cells/actor/clock.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { periodOver } from "../counters.ts";
import { within } from "../patience.ts";
import { dayMs } from "../periods.ts";
import { type LedgerStore, type Naming, recount } from "./recount.ts";
import { script } from "./script.ts";

declare module "ioredis" {
  interface RedisCommander<Context> {
    changeCounters(counts: string, minutes: string, operation: string, call: string): Result<unknown[], Context>;
  }
}

const maxRebuilds = 4;
const checkEveryMs = 1000;

/** A turn waits less long for a rebuild than the rebuild may take. */
const [turnWaitsMs, rebuildTakesMs] = [3000, 15_000];

export type EpochParts = {
  redis: Redis;
  /** Of its keys. */
  prefix: string;
  store: LedgerStore;
  clock: Clock;
  policyDigest(): string;
  /** Once for each run of failures. */
  onFailure(error: Error): void;
};

/** Runs the script on counters that can be trusted: whenever they may be wrong, they are rebuilt from the store. */
export class Epochs {
  readonly #parts: EpochParts;
  readonly #name: Naming;
  /** The policy that the counters were last dropped for; absent if they must be again. Only its limits were counted. */
  #trustedFor: string | undefined;
  #rebuilding: Promise<void> | undefined;
  #failing = false;
  #cancelCheck: (() => void) | undefined;

  constructor(parts: EpochParts, name: Naming) {
    this.#parts = parts;
    this.#name = name;
    parts.redis.defineCommand("changeCounters", { numberOfKeys: 2, lua: script });
    this.#keepChecking();
  }

  /** For an operation that needs the counts of the time `atMs`. */
  async run<Reply extends unknown[]>(operation: string, atMs: number, call: object): Promise<Reply> {
    const { clock } = this.#parts;
    if (Math.abs(atMs - clock.nowMs()) > 2 * dayMs) throw periodOver();
    for (let rebuilds = 0; ; rebuilds++) {
      const reply = await this.send<Reply>(operation, atMs, call);
      if (reply.length > 0) {
        this.#failing = false;
        return reply;
      }
      if (rebuilds === maxRebuilds) throw this.#failed(new Error("The counters were dropped at each rebuild."));
      const rebuilding = this.#rebuilding ?? within(clock, rebuildTakesMs, () => this.#rebuild(atMs));
      this.#rebuilding ??= rebuilding.finally(() => (this.#rebuilding = undefined));
      const shared = this.#rebuilding;
      await within(clock, turnWaitsMs, () => shared).catch((error) => Promise.reject(this.#failed(error)));
    }
  }

  /** A command that failed may have run or not, so the counters are no longer trusted. */
  async send<Reply extends unknown[]>(operation: string, atMs: number, call: object): Promise<Reply> {
    const { redis, prefix, clock } = this.#parts;
    this.#dropIfDoubted();
    const json = JSON.stringify({ ...call, atMs, nowMs: clock.nowMs() });
    try {
      return (await redis.changeCounters(`${prefix}:counts`, `${prefix}:minutes`, operation, json)) as Reply;
    } catch (error) {
      this.#trustedFor = undefined;
      throw this.#failed(error as Error);
    }
  }

  distrust(): void {
    this.#trustedFor = undefined;
    this.#dropIfDoubted();
  }

  close(): void {
    this.#cancelCheck?.();
    this.#dropIfDoubted();
  }

  /** Any read of the store that starts after the token was set will do, so replicas share one and the first fills. */
  async #rebuild(atMs: number): Promise<void> {
    const { store, clock } = this.#parts;
    const [token] = await this.send<[string | null]>("begin", atMs, { token: randomUUID() });
    if (token) await this.send("fill", atMs, { token, ...(await recount(store, this.#name, clock.nowMs(), atMs)) });
  }

  #dropIfDoubted(): void {
    const { redis, prefix, policyDigest } = this.#parts;
    if (this.#trustedFor === policyDigest() || redis.status !== "ready") return;
    this.#trustedFor = policyDigest();
    redis.unlink(`${prefix}:counts`).catch(() => (this.#trustedFor = undefined));
  }

  /** The other replicas must hear of a doubt even if this one gets no more turns. */
  #keepChecking(): void {
    this.#dropIfDoubted();
    this.#cancelCheck = this.#parts.clock.after(checkEveryMs, () => this.#keepChecking());
  }

  #failed(error: Error): Fault {
    if (!this.#failing) this.#parts.onFailure(error);
    this.#failing = true;
    const recovery = "Try again shortly. If it goes on, ask an operator to check the cell's Redis and database.";
    return new Fault(notice("overloaded", "The cell cannot count this turn against its budgets now.", { recovery }));
  }
}
