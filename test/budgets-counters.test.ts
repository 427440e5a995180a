import { randomUUID } from "node:crypto";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import type { JournalEntry } from "../cells/turn/ports.ts";
import { wallClock } from "../services/config/system-clock.ts";
import type { Counters } from "../services/quota/counters.ts";
import type { Limit } from "../services/quota/limits.ts";
import { MemoryCounters } from "../services/quota/memory-counters.ts";
import { dayMs, dayOf } from "../services/quota/periods.ts";
import { eventually } from "./support/cell.ts";
import { openReplica, ReadableJournal } from "./support/replica-ledgers.ts";
import { startRedis } from "./support/servers.ts";

const server = await startRedis();
afterAll(() => server.stop());

const noonMs = Date.UTC(2027, 0, 30, 12);
const owner = "user legal anna";
const daily: Limit = { scope: "user", owner, measure: "tokens", window: "day", amount: 100, home: undefined };
const monthly: Limit = { ...daily, window: "month", amount: 1000 };
const leased: Limit = { ...daily, home: "a" };
const lease = { counter: leased, atMs: noonMs, home: "a" };
const grantOf = (allowed: number, revision: number) => ({ allowed, revision, under: 100, others: 7 });

function entryOf(id: string, inputTokens: number, atMs = noonMs) {
  const account = { organization: "acme", workspace: "legal", user: "anna", key: "" };
  return { id, atMs, account, usage: { inputTokens, cachedTokens: 0, outputTokens: 0 }, costMicros: 0 } as JournalEntry;
}

function setUp(closed: JournalEntry[]) {
  const time = { ms: noonMs };
  const store = new ReadableJournal();
  store.closed.push(...closed);
  return { time, store, clock: { ...wallClock, nowMs: () => time.ms } };
}

function callsOn(counters: Counters) {
  const claim = async (tokens: number, limits = [daily], atMs = noonMs, turn: string = randomUUID()) => {
    const guards = limits.map((limit) => ({ limit, need: tokens }));
    const claimed = await counters.claim({ turn, owners: [owner], atMs, guards, tokens, cost: tokens });
    const settle = (used: number, inAll = used) =>
      claimed.hold!.settle({ tokens: used, cost: used }, { tokens: inAll, cost: inAll });
    return { ...claimed, settle };
  };
  const tally = async (limit = daily, atMs = noonMs) => (await claim(2e15, [limit], atMs)).tallies[0];
  return { claim, tally };
}

async function inMemory(closed: JournalEntry[] = []) {
  const { time, store, clock } = setUp(closed);
  const counters = new MemoryCounters(await store.readSpending(dayOf(noonMs)), clock);
  return { counters, time, ...callsOn(counters) };
}

async function inRedis(closed: JournalEntry[] = []) {
  const { time, store, clock } = setUp(closed);
  const policy = { digest: "one" };
  const replica = await openReplica(server.url, {
    prefix: randomUUID(),
    store,
    clock,
    policyDigest: () => policy.digest,
  });
  onTestFinished(replica.close);
  return { ...replica, time, store, policy, ...callsOn(replica.counters) };
}

describe.each([
  ["memory", inMemory],
  ["Redis", inRedis],
])("counters in %s", (_, open) => {
  it("start from the store, and claim under all guards or none", async () => {
    const { claim, tally } = await open([entryOf("t1", 30), entryOf("t2", 500, noonMs - dayMs)]);
    expect((await claim(71, [monthly, daily])).hold).toBeUndefined();
    const held = await claim(70, [monthly, daily]);
    expect(held.tallies).toEqual([
      { spent: 530, reserved: 70, allowed: 1000, others: 0, endMs: Date.UTC(2027, 1) },
      { spent: 30, reserved: 70, allowed: 100, others: 0, endMs: Date.UTC(2027, 0, 31) },
    ]);
    expect((await claim(1)).hold).toBeUndefined();
    held.settle(5);
    expect(await tally(monthly)).toMatchObject({ spent: 535, reserved: 0 });
  });

  it("are exact for the largest cost", async () => {
    const { claim, tally } = await open();
    const costly: Limit = { ...daily, measure: "cost", amount: 1e15 };
    (await claim(1e15 - 1, [costly])).settle(1e15 - 3);
    expect(await tally(costly)).toMatchObject({ spent: 1e15 - 3, reserved: 0, allowed: 1e15 });
  });

  it("charge a turn to the day of its start", async () => {
    const { claim, tally, time } = await open();
    const held = await claim(60);
    time.ms += dayMs / 2;
    held.settle(60);
    expect([await tally(), await tally(daily, time.ms)]).toMatchObject([{ spent: 60 }, { spent: 0, reserved: 0 }]);
  });

  it("run a minute from its first turn", async () => {
    const { counters, claim, tally, time } = await open();
    const brief: Limit = { ...daily, window: "minute" };
    const requests: Limit = { ...brief, measure: "requests", amount: 1 };
    const wider = { ...requests, owner: "workspace legal", amount: 5 };
    (await claim(60, [brief])).settle(50);
    await claim(10, [brief]);
    expect((await counters.count([wider, requests])).passed).toBe(true);
    time.ms += 59_999;
    expect(await counters.count([wider, requests])).toMatchObject({
      passed: false,
      tallies: [{ spent: 1 }, { spent: 1 }],
    });
    expect(await tally(brief)).toMatchObject({ spent: 50, reserved: 10, endMs: noonMs + 60_000 });
    time.ms++;
    expect((await counters.count([requests])).passed).toBe(true);
    expect(await tally(brief)).toMatchObject({ spent: 0, reserved: 10 });
  });

  it("wake a turn that found no room", async () => {
    const { counters, claim } = await open();
    const held = await claim(60);
    await claim(60);
    await new Promise<void>((wake) => {
      counters.watch([daily], noonMs, wake);
      held.settle(1);
    });
    expect((await claim(60)).hold).toBeDefined();
  });

  it("take only a newer grant, of their epoch, for their home and limit", async () => {
    const { counters, claim, tally } = await open();
    const { hold, epoch } = await claim(1, [leased]);
    expect(hold).toBeUndefined();
    await counters.grant(lease, grantOf(40, 2), epoch);
    await counters.grant(lease, grantOf(90, 1), epoch);
    await counters.grant(lease, grantOf(90, 3), "another");
    expect(await tally(leased)).toMatchObject({ allowed: 40, others: 7 });
    expect(await tally({ ...leased, home: "b" })).toMatchObject({ allowed: 0 });
    expect(await tally({ ...leased, amount: 99 })).toMatchObject({ allowed: 0 });
  });

  it("release what is unused, and void a grant on its way", async () => {
    const { counters, claim, tally } = await open([entryOf("t1", 5)]);
    const { epoch } = await claim(1, [leased]);
    await counters.grant(lease, grantOf(40, 1), epoch);
    await claim(10, [leased]);
    expect(await counters.release(lease, 2)).toEqual({ spent: 5, reserved: 10, revision: 2 });
    await counters.grant(lease, grantOf(90, 2), epoch);
    expect(await tally(leased)).toMatchObject({ allowed: 15 });
  });
});

describe("a rebuild", () => {
  it("holds an open turn's worst case until it settles, with its earlier round-trips", async () => {
    const { claim, tally, store, redis } = await inRedis();
    const held = await claim(60, [daily], noonMs, "t1");
    await store.open(entryOf("t1", 60));
    await redis.flushall();
    await held.hold!.confirm!();
    expect(await tally()).toMatchObject({ spent: 0, reserved: 60 });
    held.settle(20, 25);
    expect(await tally()).toMatchObject({ spent: 25, reserved: 0 });
  });

  it("lets a turn that it missed go on only if it still fits", async () => {
    const { claim, tally, redis } = await inRedis();
    const [small, large] = [await claim(30), await claim(60)];
    await redis.flushall();
    await claim(60);
    await expect(large.hold!.confirm!()).rejects.toMatchObject({ notice: { code: "overloaded" } });
    await small.hold!.confirm!();
    large.settle(0);
    expect(await tally()).toMatchObject({ spent: 0, reserved: 90 });
  });

  it("is thrown away if Redis was flushed while it read the store", async () => {
    const { tally, store, redis } = await inRedis();
    store.duringRead = async () => {
      await store.close(entryOf("t1", 60));
      await redis.flushall();
    };
    expect(await tally()).toMatchObject({ spent: 60 });
  });

  it("frees a turn that settled while it read the store", async () => {
    const { claim, tally, store, redis, time } = await inRedis();
    const held = await claim(60, [daily], noonMs, "t1");
    await store.open(entryOf("t1", 60));
    await redis.flushall();
    store.duringRead = () => held.settle(20);
    expect(await tally()).toMatchObject({ reserved: 60 });
    await store.close(entryOf("t1", 20));
    time.ms += 5000;
    expect(await tally()).toMatchObject({ spent: 20, reserved: 0 });
  });

  it("follows a lost replica, a new policy and a failed settle, and nothing else", async () => {
    const { counters, claim, tally, store, policy, redis } = await inRedis();
    await claim(60);
    await claim(60);
    counters.epochs.distrust();
    expect(await tally()).toMatchObject({ reserved: 0 });
    await store.close(entryOf("t1", 5));
    policy.digest = "two";
    const held = await claim(60);
    expect(held.tallies).toMatchObject([{ spent: 5 }]);
    redis.disconnect(true);
    await eventually(() => redis.status !== "ready");
    held.settle(20);
    await store.close(entryOf("t2", 20));
    await eventually(() => redis.status === "ready");
    expect(await tally()).toMatchObject({ spent: 25, reserved: 0 });
    expect(store.reads).toBe(4);
  });

  it("knows both days and both months at midnight", async () => {
    const midnightMs = Date.UTC(2027, 1);
    const { tally, time, store } = await inRedis([
      entryOf("t1", 5),
      entryOf("t2", 20, midnightMs - 1),
      entryOf("t3", 7, midnightMs),
    ]);
    time.ms = midnightMs - 1000;
    for (const [limit, atMs, spent] of [
      [daily, time.ms, 20],
      [monthly, time.ms, 25],
      [daily, midnightMs, 7],
      [monthly, midnightMs, 7],
    ] as const)
      expect(await tally(limit, atMs)).toMatchObject({ spent });
    expect(store.reads).toBe(1);
  });

  it("refuses a turn, and does not hang, while the store does", async () => {
    const { claim, store } = await inRedis();
    store.duringRead = () => new Promise(() => {});
    await expect(claim(1)).rejects.toMatchObject({ notice: { code: "overloaded" } });
  });

  it("leaves no name in Redis, and no key that never expires", async () => {
    const { claim, redis, store } = await inRedis([entryOf("t1", 5)]);
    await store.open(entryOf("t2", 5));
    await redis.flushall();
    await claim(1, [daily, { ...daily, window: "minute" }]);
    const keys = await redis.keys("*");
    expect(keys).toHaveLength(2);
    for (const key of keys) {
      expect(JSON.stringify(await redis.hgetall(key))).not.toMatch(/anna|legal|acme/);
      expect(await redis.ttl(key)).toBeGreaterThan(0);
    }
  });
});
