import type { Clock } from "../../cells/actor/clock.ts";
import { decreeKinds } from "../../cells/fabric/head.ts";
import type { Charter } from "./charter.ts";
import type { KeyRecords } from "./key-records.ts";
import type { Records } from "./records.ts";
import type { Roster } from "./roster.ts";
import type { Entry, Registry, RegistryListener } from "./transport.ts";

const confirmEveryMs = 1000;
const recordEveryMs = 10_000;
const reviewKeysEveryMs = 60_000;
const maxKeysAtOnce = 500;

export type FollowerParts = {
  registry: Registry;
  clock: Clock;
  wallMs(): number;
  records: Records;
  charter: Charter;
  keys: KeyRecords;
  roster: Roster;
  /** Called after each attempt to confirm, with why it failed. */
  tried(error: Error | undefined): void;
};

/** Applies the bucket's changes in order, confirms each second that none is missing, and puts back what it has lost. */
export class Follower implements RegistryListener {
  readonly #parts: FollowerParts;
  /** The latest of each name, so that this is no larger than the bucket. */
  readonly #unapplied = new Map<string, Entry>();
  readonly #seen = new Map<string, { version: number; revision: number }>();
  #applying: Promise<void> | undefined;
  #mending: Promise<void> | undefined;
  #confirmed: { atMs: number; wallMs: number };
  #keysReviewedMs = -Infinity;
  #cancel: (() => void) | undefined;
  #stopped = false;

  constructor(parts: FollowerParts) {
    this.#parts = parts;
    const wallMs = parts.records.kept.get("confirmed")?.version ?? 0;
    const agoMs = parts.wallMs() - wallMs;
    this.#confirmed = { atMs: agoMs < 0 ? -Infinity : parts.clock.nowMs() - agoMs, wallMs };
  }

  /** By both clocks: one can be set back, and the other stands still while a machine sleeps. */
  get unconfirmedMs(): number {
    const { clock, wallMs } = this.#parts;
    return Math.max(clock.nowMs() - this.#confirmed.atMs, wallMs() - this.#confirmed.wallMs);
  }

  /** Resolves after the first attempt. */
  async follow(): Promise<void> {
    const { clock, tried } = this.#parts;
    await this.#confirm().then(
      () => tried(undefined),
      (error: Error) => {
        // A key may be made or revoked while NATS is away.
        this.#keysReviewedMs = -Infinity;
        tried(error);
      },
    );
    if (!this.#stopped) this.#cancel = clock.after(confirmEveryMs, () => void this.follow());
  }

  stop(): void {
    this.#stopped = true;
    this.#cancel?.();
  }

  reviewKeysSoon(): void {
    this.#keysReviewedMs = -Infinity;
  }

  reset(): void {
    this.#unapplied.clear();
    this.#seen.clear();
    this.#parts.keys.published.clear();
    this.#keysReviewedMs = -Infinity;
  }

  entry(entry: Entry): void {
    this.#unapplied.set(entry.name, entry);
    // The next confirmation tries again, and reports it.
    this.#apply().catch(() => {});
  }

  async #confirm(): Promise<void> {
    const { registry, clock, records } = this.#parts;
    const asked = { atMs: clock.nowMs(), wallMs: this.#parts.wallMs() };
    await registry.catchUp(this);
    do await this.#apply();
    while (this.#unapplied.size > 0 && clock.nowMs() - asked.atMs < confirmEveryMs);
    this.#confirmed = asked;
    // A failure here makes nothing less certain, and is tried again with the next confirmation.
    this.#mending ??= this.#mend(asked.wallMs - (records.kept.get("confirmed")?.version ?? 0) > recordEveryMs)
      .catch(() => {})
      .finally(() => {
        this.#mending = undefined;
      });
  }

  #apply(): Promise<void> {
    this.#applying ??= this.#applyAll().finally(() => {
      this.#applying = undefined;
    });
    return this.#applying;
  }

  async #applyAll(): Promise<void> {
    const { charter, keys, roster } = this.#parts;
    while (this.#unapplied.size > 0 && !this.#stopped) {
      const batch: Entry[] = [];
      for (const entry of this.#unapplied.values()) if (batch.push(entry) === maxKeysAtOnce) break;
      const keyEntries = batch.filter(({ name }) => /^(key|revoked)\./.test(name));
      for (const entry of batch) {
        const { name, revision } = entry;
        if (decreeKinds.some((kind) => kind === name))
          this.#seen.set(name, { version: await charter.take(entry), revision });
        else if (name.startsWith("cell."))
          this.#seen.set(name, { version: Number(await roster.take(entry)), revision });
      }
      if (!(await keys.take(keyEntries))) this.#keysReviewedMs = -Infinity;
      for (const entry of batch) if (this.#unapplied.get(entry.name) === entry) this.#unapplied.delete(entry.name);
    }
  }

  async #mend(record: boolean): Promise<void> {
    const { charter, roster, keys, clock, records } = this.#parts;
    if (record) await records.keep("confirmed", Math.floor(this.#confirmed.wallMs));
    for (const kind of decreeKinds) await charter.restore(kind, this.#seen.get(kind));
    if (!this.#seen.get(roster.ownName)?.version) await roster.publish();
    if (clock.nowMs() - this.#keysReviewedMs < reviewKeysEveryMs) return;
    this.#keysReviewedMs = clock.nowMs();
    await keys.publish().catch(() => {
      this.#keysReviewedMs = -Infinity;
    });
  }
}
