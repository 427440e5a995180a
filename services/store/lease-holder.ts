import type { Logger } from "pino";
import { type Repeating, repeat } from "../config/repeat.ts";
import { newId } from "./ids.ts";
import { leaseMs, renewEveryMs } from "./leases.ts";
import { reasonOf } from "./outage.ts";
import type { Store } from "./store.ts";

/** A replica as an owner of turns: it keeps its own lease, and closes the turns of those that lose theirs. */
export class LeaseHolder {
  readonly id = `owner-${newId()}`;
  readonly #store: Store;
  readonly #logger: Logger;
  readonly #listeners: (() => unknown)[] = [];
  #loops: Repeating[] = [];
  #lost: Set<string> | undefined;
  #foundLost = false;
  #renewedAtMs = 0;
  #failing = false;

  constructor(store: Store, logger: Logger) {
    this.#store = store;
    this.#logger = logger;
  }

  get inTouch(): boolean {
    return !this.#failing && performance.now() - this.#renewedAtMs < leaseMs;
  }

  async start(): Promise<void> {
    await this.#renew();
    await this.#sweep();
    // Apart, since a sweep may wait for the log's head and a renewal must not.
    this.#loops = [
      repeat(renewEveryMs, () =>
        this.#renew().catch((error) => {
          if (!this.#failing) this.#logger.error({ reason: reasonOf(error) }, "cannot reach the store");
          this.#failing = true;
        }),
      ),
      repeat(renewEveryMs, () =>
        this.#sweep().catch((error) => {
          if (this.inTouch) this.#logger.warn({ reason: reasonOf(error) }, "cannot look for lost replicas");
        }),
      ),
    ];
  }

  /** A listener that comes after a loss is told at once. */
  onLost(listen: () => unknown): void {
    this.#listeners.push(listen);
    if (this.#foundLost) void this.#tell(listen);
  }

  /** A lease that cannot be ended lapses. */
  async close(): Promise<void> {
    await Promise.all(this.#loops.map((loop) => loop.close()));
    if (this.inTouch) await this.#store.endLease(this.id).catch(() => {});
  }

  async #renew(): Promise<void> {
    const askedAtMs = performance.now();
    await this.#store.renewLease(this.id);
    if (this.#failing) this.#logger.info("the store is back");
    this.#failing = false;
    this.#renewedAtMs = askedAtMs;
  }

  async #sweep(): Promise<void> {
    const { closed, turns, lost } = await this.#store.closeLapsedOwners(this.id);
    if (closed.length > 0) this.#logger.warn({ replicas: closed.length, turns }, "closed the turns of lost replicas");
    const known = this.#lost ?? new Set(lost);
    this.#lost = new Set(lost);
    if (closed.length === 0 && lost.every((owner) => known.has(owner))) return;
    this.#foundLost = true;
    for (const listen of this.#listeners) void this.#tell(listen);
  }

  async #tell(listen: () => unknown): Promise<void> {
    try {
      await listen();
    } catch (error) {
      this.#logger.error({ reason: reasonOf(error) }, "cannot clear up after a lost replica");
    }
  }
}
