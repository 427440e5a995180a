import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, it } from "vitest";
import { eventually, legal, type TestCell } from "./support/cell.ts";
import { emptyFabric, inside } from "./support/fabric.ts";
import { type Json, lastUserText, startFakeVendor } from "./support/fake-vendor.ts";
import { startPostgres, startRedis } from "./support/servers.ts";

const cleanUps: (() => Promise<unknown>)[] = [];
afterAll(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
});

const tokensPerTurn = 50;
const tokensPerDay = 60 * tokensPerTurn;

/** Far beyond any wait that the product makes, so that reaching it is a hang. */
const hangMs = 90_000;

it("keeps pins, receipts and budgets while cells, NATS, Redis and PostgreSQL are killed under load", async () => {
  const [fabric, postgres, redis, inEu, inUs] = await Promise.all([
    emptyFabric(),
    startPostgres(),
    startRedis(),
    startFakeVendor(),
    startFakeVendor(),
  ]);
  cleanUps.push(postgres.stop, redis.stop, inEu.close, inUs.close, () => fabric.stop());
  inEu.reply = () => sleep(30, { text: "Done.", usage: { input: tokensPerTurn - 10, output: 10 } });
  const hosting = ({ url }: { url: string }, more: object = {}) => ({
    cell: {
      providers: [{ name: "own", kind: "openai", url, selfHosted: true, retries: 0 }],
      models: [{ name: "small", provider: "own" }],
      ...more,
    },
  });
  const env = { DATABASE_URL: postgres.url, REDIS_URL: redis.url };
  Object.assign(process.env, env);
  const replicated = hosting(inEu, { store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" } });
  const first = await fabric.enroll("eu-1", replicated);
  const second = await fabric.write("eu-1b", replicated);
  await cp(join(first.folder, "data/keys"), join(second.folder, "data/keys"), { recursive: true });
  await writeFile(second.config, await readFile(first.config));
  const other = await fabric.enroll("eu-2", hosting(inEu));
  await fabric.enroll("us-1", hosting(inUs));
  const free = { ...legal, ingress: "any" };
  await fabric.apply({ workspaces: [free, { ...free, id: "budgeted", budget: { tokensPerDay } }] });
  const keys = {
    legal: await fabric.createKey({ user: "anna", workspace: "legal" }),
    budgeted: await fabric.createKey({ user: "anna", workspace: "budgeted" }),
  };
  await Promise.all(fabric.all.map((cell) => cell.start()));

  const acknowledged: string[] = [];
  const codes = new Set<string>();
  const ask = async (cell: TestCell, workspace: keyof typeof keys, stream = false) => {
    const body = { model: "small", stream, max_tokens: 10, messages: [{ role: "user", content: workspace }] };
    const signal = AbortSignal.timeout(hangMs);
    try {
      const response = await cell.post(
        "/v1/chat/completions",
        body,
        { authorization: `Bearer ${keys[workspace]}` },
        signal,
      );
      const text = await response.text();
      const code = /"code":"(\w+)"/.exec(text)?.[1] ?? (text.includes('"finish_reason":"stop"') ? "answered" : "cut");
      if (code === "answered") acknowledged.push(response.headers.get("x-cloister-receipt")!);
      return code;
    } catch {
      return signal.aborted ? "hang" : "down";
    }
  };
  let loading = true;
  const load = async (cell: TestCell, workspace: keyof typeof keys, pauseMs: number) => {
    for (let count = 0; loading; count++)
      codes.add((await Promise.all([ask(cell, workspace, count % 2 === 0), sleep(pauseMs)]))[0]);
  };
  const clients = fabric.all.flatMap((cell) => [
    load(cell, "legal", 40),
    load(cell, "legal", 40),
    load(cell, "budgeted", 700),
  ]);
  const allAnswer = async () => {
    for (const cell of fabric.all) await eventually(async () => (await ask(cell, "legal")) === "answered");
  };
  const cellOf = (cell: TestCell) => ({ kill: () => cell.signal("SIGKILL"), start: () => cell.start() });
  try {
    await allAnswer();
    for (const victim of [redis, cellOf(first), fabric.nats, postgres, cellOf(other)]) {
      await victim.kill();
      await sleep(400);
      await victim.start();
      await allAnswer();
    }
    await eventually(async () =>
      (await Promise.all(fabric.all.map((cell) => ask(cell, "budgeted")))).every((code) => code === "usage_limit"),
    );
  } finally {
    loading = false;
    await Promise.all(clients);
  }

  expect([codes.has("hang"), codes.has("down"), inUs.requests]).toEqual([false, true, []]);
  const leaves: Json[] = [];
  for (const cell of [second, other])
    leaves.push(...(await inside(cell, async ({ get }) => (await get("store")).listLeaves({ limit: 1e6 }))));
  // A call that was cancelled when its forwarder was lost has used only its prompt, whatever the fake would have said.
  const cancelled = leaves.filter(
    ({ kind, workspace, statement }) =>
      kind === "aborted" && workspace === "budgeted" && JSON.parse(statement).predicate.usage.inputTokens > 0,
  );
  const sent = inEu.requests.filter((request) => lastUserText(request) === "budgeted").length;
  expect((sent - cancelled.length) * tokensPerTurn).toBeLessThanOrEqual(tokensPerDay);
  expect(sent * tokensPerTurn).toBeGreaterThan(tokensPerDay / 2);
  const recorded = new Set(leaves.filter(({ kind }) => kind === "completed").map(({ id }) => id));
  expect(acknowledged.length).toBeGreaterThan(100);
  expect(acknowledged.filter((id) => !recorded.has(id))).toEqual([]);
}, 300_000);
