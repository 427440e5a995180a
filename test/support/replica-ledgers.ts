import type { Journal, JournalEntry } from "../../cells/turn/ports.ts";
import { wallClock } from "../../services/config/system-clock.ts";
import { dayOf } from "../../services/quota/periods.ts";
import { RedisCounters, type RedisParts } from "../../services/quota/redis/redis-counters.ts";
import { connectRedis } from "../../services/replicas/redis.ts";
import { redisWakeups } from "../../services/replicas/redis-wakeups.ts";
import { MemoryJournal } from "./scripted.ts";

const quiet = { info() {}, warn() {} };

/** A journal that reads back as a store does. */
export class ReadableJournal extends MemoryJournal implements Journal {
  reads = 0;
  /** Runs after a snapshot is taken, and before it is returned. */
  duringRead: (() => unknown) | undefined;

  get spent() {
    return this.closed.reduce((sum, entry) => sum + tokensOf(entry), 0);
  }

  async readSpending(day: string) {
    return this.closed
      .filter(({ atMs }) => dayOf(atMs) <= day && dayOf(atMs).startsWith(day.slice(0, 7)))
      .map((entry) => ({
        ...entry.account,
        today: dayOf(entry.atMs) === day,
        tokens: tokensOf(entry),
        costMicros: entry.costMicros,
      }));
  }

  async readLedger(day: string) {
    this.reads++;
    const [spending, open, during] = [this.readSpending(day), [...this.opened.values()], this.duringRead];
    this.duringRead = undefined;
    await during?.();
    return { spending: await spending, open };
  }
}

const tokensOf = ({ usage }: JournalEntry) => usage.inputTokens + usage.outputTokens;

export async function openReplica(url: string, given: Pick<RedisParts, "prefix" | "store"> & Partial<RedisParts>) {
  const [redis, listener] = await Promise.all([connectRedis(url, quiet), connectRedis(url, quiet)]);
  const wakeups = await redisWakeups(redis, listener, `${given.prefix}:wakeups`);
  const defaults = { clock: wallClock, secret: new Uint8Array(32), policyDigest: () => "one", onFailure() {} };
  const counters = new RedisCounters({ redis, wakeups, ...defaults, ...given });
  await redis.ping();
  const close = () => {
    counters.epochs.close();
    for (const connection of [redis, listener]) connection.disconnect();
  };
  return { counters, wakeups, redis, listener, close };
}
