import { createHmac } from "node:crypto";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { Wakeups } from "../../replicas/wakeups.ts";
import type { Claim, Claimed, Counted, Counters, Grant, Hold, Lease, Released, Tally } from "../counters.ts";
import { type Counter, type Limit, nameOf } from "../limits.ts";
import { endOf } from "../periods.ts";
import { type EpochParts, Epochs } from "./epochs.ts";
import { holdOf } from "./recount.ts";

type Verdict = [passed: number, epoch: string, tallies: [number, number, number, number, number][]];

const topic = "budget room";

const unlimited: Claimed = { tallies: [], epoch: "", hold: { settle(): void {} } };

/** `secret` hides who each counter is for, and is the same in all replicas. */
export type RedisParts = EpochParts & { wakeups: Wakeups; secret: Uint8Array };

/** The counters that a cell's replicas share. A turn touches only those of its limits, and with none, no Redis. */
export class RedisCounters implements Counters {
  readonly epochs: Epochs;
  readonly #parts: RedisParts;

  constructor(parts: RedisParts) {
    this.#parts = parts;
    this.epochs = new Epochs(parts, this.#name);
  }

  async count(limits: Limit[]): Promise<Counted> {
    const guards = limits.map((limit) => ({ counter: this.#name(limit, 0), amount: limit.amount }));
    const verdict = await this.epochs.run<Verdict>("count", this.#parts.clock.nowMs(), { guards });
    return { passed: verdict[0] === 1, tallies: talliesOf(verdict) };
  }

  claim(claim: Claim): Claimed | Promise<Claimed> {
    return claim.guards.length === 0 ? unlimited : this.#claim(claim);
  }

  watch(limits: Limit[], atMs: number, wake: () => void): () => void {
    const counters = limits.map((limit) => this.#name(limit, atMs));
    return this.#parts.wakeups.subscribe(topic, (counter) => {
      if (counters.includes(counter)) wake();
    });
  }

  async grant(lease: Lease, grant: Grant, epoch: string): Promise<void> {
    await this.epochs.send("grant", lease.atMs, { ...this.#namesOf(lease), ...grant, epoch });
  }

  async release(lease: Lease, least: number): Promise<Released> {
    const call = { ...this.#namesOf(lease), revision: least };
    const [spent, reserved, revision] = await this.epochs.run<[number, number, number]>("release", lease.atMs, call);
    return { spent, reserved, revision };
  }

  async #claim(claim: Claim): Promise<Claimed> {
    const { turn, atMs } = claim;
    const guards = claim.guards.map(({ limit, need }) => {
      const { measure, window, amount, home } = limit;
      const names = this.#namesOf({ counter: limit, atMs, home: home ?? "" });
      const period = window === "minute" ? { brief: true } : { endMs: endOf(window, atMs) };
      return { ...(home === undefined ? { counter: names.counter } : names), ...period, measure, amount, need };
    });
    const limits = claim.guards.map(({ limit }) => limit);
    const call = { turn, guards, hold: holdOf(this.#name, limits, atMs, claim) };
    const verdict = await this.epochs.run<Verdict>("claim", atMs, call);
    const hold: Hold = {
      // Every later rebuild will find the turn on disk. If one has missed it, it claims again.
      confirm: async (): Promise<void> => {
        const [passed] = await this.epochs.run<Verdict>("confirm", atMs, call);
        if (!passed) throw new Fault(notice("overloaded", "The budgets were counted again as this turn began."));
      },
      settle: (used, inAll): void => {
        const wake = (counters: string[]): void => {
          for (const counter of counters) this.#parts.wakeups.publish(topic, counter);
        };
        this.epochs.send<string[]>("settle", atMs, { turn, used, inAll }).then(wake, () => {});
      },
    };
    return { tallies: talliesOf(verdict), epoch: verdict[1], hold: verdict[0] === 1 ? hold : undefined };
  }

  #namesOf({ counter, atMs, home }: Lease): { counter: string; lease: string } {
    const name = this.#name(counter, atMs);
    return { counter: name, lease: `${name} ${home}` };
  }

  readonly #name = ({ owner, measure, window }: Counter, atMs: number): string => {
    const hidden = createHmac("sha256", this.#parts.secret).update(owner).digest("base64url").slice(0, 22);
    return nameOf({ owner: hidden, measure, window }, atMs);
  };
}

function talliesOf([, , tallies]: Verdict): Tally[] {
  return tallies.map(([spent, reserved, allowed, others, endMs]) => ({ spent, reserved, allowed, others, endMs }));
}
