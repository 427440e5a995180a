import { randomUUID } from "node:crypto";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, it, onTestFinished } from "vitest";
import type { Member } from "../cells/fabric/member.ts";
import { admit } from "../cells/turn/guards.ts";
import type { Model } from "../cells/turn/model.ts";
import { wallClock } from "../services/config/system-clock.ts";
import type { Handler, Peers } from "../services/fabric/peers.ts";
import { leasingLedger } from "../services/quota/fabric-ledger.ts";
import { Ledger } from "../services/quota/ledger.ts";
import { redisUrlOf } from "../services/replicas/redis.ts";
import type { Allowance, AllowanceChange } from "../services/store/allowances.ts";
import { eventually, legal, startCell, writeCell } from "./support/cell.ts";
import { startFakeVendor } from "./support/fake-vendor.ts";
import { openReplica, ReadableJournal } from "./support/replica-ledgers.ts";
import { ask, finish, localEntry, memoryCell, requestOf, turnOf } from "./support/scripted.ts";
import { startPostgres, startRedis } from "./support/servers.ts";

const server = await startRedis();
afterAll(() => server.stop());

/** Each turn holds 102 tokens, and uses 100. */
const capped = requestOf("Hi", { sampling: { maxTokens: 60 } });
const model: Model = {
  async *chat() {
    await sleep(Math.random() * 20);
    yield [{ type: "usage", usage: { inputTokens: 40, cachedTokens: 0, outputTokens: 60 } }, finish];
  },
  embed: () => Promise.reject(new Error("unused")),
};

/** Two replicas of one cell, with one store. */
async function replicasWith(budget: object) {
  const [store, prefix] = [new ReadableJournal(), randomUUID()];
  const policy = {
    workspaces: [
      { ...legal, home: "eu-1", budget },
      { ...legal, id: "free" },
    ],
  };
  const open = async () => {
    const replica = await openReplica(server.url, { prefix, store });
    onTestFinished(replica.close);
    const quota = new Ledger(replica.counters, wallClock);
    return { ...replica, cell: memoryCell([localEntry("small", model)], { quota, journal: store }, policy).cell };
  };
  const replicas = [await open(), await open()] as const;
  const turn = async (at: number) => (await ask(replicas[at % 2]!.cell, capped)).code;
  const burst = (turns: number) => Promise.all(Array.from({ length: turns }, (_, at) => turn(at)));
  const connected = () => eventually(() => replicas.every(({ redis }) => redis.status === "ready"));
  return { store, replicas, turn, burst, connected };
}

it("holds a nearly spent budget against fifty calls at once", async () => {
  const { store, burst } = await replicasWith({ tokensPerDay: 2010 });
  await burst(15);
  expect(new Set(await burst(50))).toEqual(new Set([undefined, "usage_limit"]));
  expect(store.spent).toBe(2000);
});

it("shares a limit on requests", async () => {
  const { replicas } = await replicasWith({ requestsPerMinute: 7 });
  const turns = Array.from({ length: 20 }, (_, at) => turnOf(replicas[at % 2]!.cell));
  const codes = await Promise.all(
    turns.map((turn) =>
      admit(turn).then(
        () => "admitted",
        ({ notice }) => notice.code,
      ),
    ),
  );
  expect(codes.filter((code) => code !== "rate_limited")).toEqual(Array(7).fill("admitted"));
});

it("does not believe a snapshot that Redis restarts from", async () => {
  const { store, replicas, burst, turn, connected } = await replicasWith({ tokensPerDay: 1010 });
  await burst(2);
  await replicas[0].redis.save();
  await burst(8);
  await Promise.all(replicas.map(({ redis }) => redis.ping()));
  await server.kill();
  await server.start();
  await connected();
  expect(await replicas[0].redis.dbsize()).toBeGreaterThan(0);
  expect([await turn(0), store.spent]).toEqual(["usage_limit", 1000]);
});

it.each(["alone", "on an allowance"])(
  "does not overshoot %s as Redis is flushed and killed under load",
  async (how) => {
    const { store, replicas, turn, connected } = await replicasWith({ tokensPerDay: 30_010 });
    if (how !== "alone") {
      const shared = { cell: "eu-1", clock: wallClock, store: allowanceStore() };
      for (const { cell, counters } of replicas)
        cell.quota = leasingLedger(counters, { ...shared, peers: onlyItself(), policy: cell.policy });
    }
    const load = Array.from({ length: 12 }, async (_, at) => {
      while ((await turn(at)) !== "usage_limit") await sleep(5);
    });
    const reaches = (tokens: number) => eventually(() => store.spent >= tokens);
    await reaches(2000);
    await replicas[0].redis.save();
    await reaches(8000);
    await server.kill();
    await server.start();
    await connected();
    for (const tokens of [14_000, 20_000, 27_000, 29_500]) {
      await reaches(tokens);
      await replicas[0].redis.flushall();
    }
    await Promise.all(load);
    expect(store.spent).toBe(30_000);
  },
);

it("refuses only limited turns while Redis is down, and wakes each replica once", async () => {
  const { replicas, turn, connected } = await replicasWith({ tokensPerDay: 1010 });
  const heard = replicas.map(({ wakeups }) => {
    const texts: string[] = [];
    wakeups.subscribe("news", (text) => texts.push(text));
    return texts;
  });
  await server.kill();
  const principal = { id: "p2", user: "anna", workspace: "free" };
  expect((await ask(replicas[0].cell, capped, "auto", { principal })).code).toBeUndefined();
  expect(await turn(0)).toBe("overloaded");
  replicas[0].wakeups.publish("news", "alone");
  await server.start();
  await connected();
  expect(await turn(0)).toBeUndefined();
  await eventually(async () => String(await replicas[0].redis.client("LIST")).match(/ sub=1 /g)?.length === 2);
  replicas[0].wakeups.publish("news", "two\nlines");
  await eventually(() => heard[1]!.length > 0);
  replicas[1].wakeups.publish("news", "back");
  await eventually(() => heard[0]!.includes("back"));
  expect(heard).toEqual([
    ["alone", "two\nlines", "back"],
    ["two\nlines", "back"],
  ]);
});

it.each([
  undefined,
  "hunter2",
  "http://:hunter2@127.0.0.1",
  "redis://:hunter2@",
  "redis://:hunter2%@127.0.0.1",
  "redis://:hunter2@127.0.0.1/x",
  "redis://:hunter2@127.0.0.1?enableOfflineQueue=true",
])("refuses the URL %s without quoting it", (url) => {
  const message = expect.stringMatching(/^(?!.*hunter2).*REDIS_URL/);
  expect(() => redisUrlOf("REDIS_URL", { REDIS_URL: url })).toThrow(
    expect.objectContaining({ name: "UsageError", message }),
  );
});

it("shares a budget between two processes", async () => {
  const [postgres, vendor] = await Promise.all([startPostgres(), startFakeVendor()]);
  onTestFinished(() => Promise.all([postgres.stop(), vendor.close()]).then(() => {}));
  vendor.reply = () => ({ text: "Hello", usage: { input: 40, output: 60 } });
  const setup = {
    cell: {
      cell: { tier: "full" },
      store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" },
      providers: [{ name: "vendor", kind: "openai", url: vendor.url, region: "eu", clearance: "internal" }],
      models: [{ name: "frontier", provider: "vendor" }],
    },
    policy: { workspaces: [{ ...legal, tier: "full", budget: { tokensPerDay: 1010 } }] },
    env: { DATABASE_URL: postgres.url, REDIS_URL: server.url },
  };
  const cells = [await startCell(setup), await writeCell(setup)] as const;
  onTestFinished(() => Promise.all(cells.map((cell) => cell.stop())).then(() => {}));
  await cp(join(cells[0].folder, "data/keys"), join(cells[1].folder, "data/keys"), { recursive: true });
  cells[1].key = cells[0].key;
  await cells[1].start();

  const body = { model: "frontier", max_tokens: 60, messages: [{ role: "user", content: "Hi" }] };
  const statusOf = async (at: number) => {
    const response = await cells[at % 2]!.post("/v1/chat/completions", body);
    await response.text();
    return response.status;
  };
  expect([await statusOf(0), await statusOf(1)]).toEqual([200, 200]);
  const statuses = await Promise.all(Array.from({ length: 30 }, (_, at) => statusOf(at)));
  expect(statuses.sort()).toEqual([...Array(8).fill(200), ...Array(22).fill(429)]);
  expect(vendor.requests).toHaveLength(10);
  expect(await Promise.all(cells.map((cell) => cell.signal("SIGTERM")))).toEqual([0, 0]);
});

function onlyItself(): Peers {
  const handlers = new Map<string, Handler>();
  const self = { cell: "eu-1" } as Member;
  return {
    live: () => [self],
    serve: (method, handler) => void handlers.set(method, handler),
    call: (_, method, request, signal) => handlers.get(method)!(request, self, signal),
  };
}

/** For one counter and one holder. */
function allowanceStore() {
  let kept: Allowance[] = [];
  return {
    readAllowances: async () => kept,
    async swapAllowances({ seen, rows }: AllowanceChange) {
      if (seen !== kept) return false;
      kept = rows;
      return true;
    },
  };
}
