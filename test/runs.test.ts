import { cp } from "node:fs/promises";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { newState } from "../cells/session/state.ts";
import { beginTurn } from "../cells/turn/turn.ts";
import { RunningTurns } from "../services/gateway/running.ts";
import { decide } from "../services/sessions/decide.ts";
import { Runner } from "../services/sessions/runner.ts";
import { send } from "../services/sessions/send.ts";
import { calling, eventsOf, partsOf, people, playedBy, resultsIn, stepping } from "./support/assistant.ts";
import { eventually, legal, writeCell } from "./support/cell.ts";
import { inside, startFabric } from "./support/fabric.ts";
import { type FakeVendor, type Json, startFakeVendor } from "./support/fake-vendor.ts";
import { mcpServer, type TestTool } from "./support/mcp.ts";
import { startPostgres, startRedis } from "./support/servers.ts";

const tools: TestTool[] = [{ name: "first" }, { name: "read" }, { name: "second" }];
const grants = [
  { name: "job.*", effect: "send" },
  { name: "job.read", effect: "read" },
];
const policy = { workspaces: [{ ...legal, tools: grants }] };
const job = stepping(calling("job.first"), calling("job.read"), calling("job.second"));

let vendor: FakeVendor;
beforeAll(async () => {
  vendor = await startFakeVendor();
});
afterAll(() => vendor.close());

async function setUp(more: object = {}) {
  const server = mcpServer("job", tools);
  const cell = await writeCell({ cell: { ...playedBy(vendor), toolServers: [server.entry], ...more }, policy });
  onTestFinished(() => cell.stop().then(server.close));
  const count = (name: string, from = 0) =>
    server
      .calls()
      .slice(from)
      .filter(({ tool }) => tool === name).length;
  return { server, cell, count };
}

it("goes on after dying before or after each of its writes and calls, and runs no consequence twice", async () => {
  const { server, cell, count } = await setUp();
  vendor.reply = job;
  await inside(cell, async ({ get }) => {
    const { parts } = await get("sessions");
    const who = await parts.store.principalOf("legal", "anna");
    const outcomes = new Set<string>();
    for (let fatal = 1, died = true; died; fatal++) {
      died = false;
      let step = 0;
      const mayDie = () => (died || ++step === fatal ? new Promise(() => (died = true)) : undefined);
      const mortal = <Port extends object>(port: Port, ...names: string[]) =>
        new Proxy(port, {
          get(target: Json, name: string) {
            if (typeof target[name] !== "function") return target[name];
            if (!names.includes(name)) return (...given: unknown[]) => target[name](...given);
            return async (...given: unknown[]) => {
              await mayDie();
              const result = await target[name](...given);
              await mayDie();
              return result;
            };
          },
        }) as Port;
      const cellOfDoomed = { ...parts.cell, journal: mortal(parts.cell.journal, "open", "close") };
      const doomed = new Runner({
        ...parts,
        owner: "doomed",
        running: new RunningTurns(),
        cell: cellOfDoomed,
        store: mortal(parts.store, "commitSession"),
        servers: mortal(parts.servers, "call"),
      });
      const heir = new Runner({ ...parts, owner: "heir", running: new RunningTurns() });
      const [id, from] = [`s${fatal}`, server.calls().length];
      const idle = {
        status: "idle" as const,
        owner: null,
        wakeAtMs: null,
        revision: 0,
        length: 0,
        createdAtMs: 0,
        updatedAtMs: 0,
      };
      await parts.store.createSession({
        ...who,
        ...idle,
        id,
        principal: who.id,
        title: null,
        mode: "agent",
        model: "auto",
        state: newState(),
      });
      const ask = (runner: Runner) => {
        const slot = runner.parts.running.enter("key");
        const turn = beginTurn(runner.parts.cell, {
          principal: who,
          key: null,
          via: "test",
          signal: slot.controller.signal,
        });
        return send(runner, id, { id: "m1", after: null, parts: [{ type: "text", text: "Do the job" }] }, turn, slot);
      };
      void ask(doomed);
      const asked: string[] = [];
      const message = await eventually(async () => {
        if (died)
          await ask(heir)
            .then(() => heir.takeUp(id, "doomed"))
            .then(() => heir.takeUp(id));
        const [last] = await parts.store.readMessages({ session: id, from: 1 });
        const decision =
          last?.status === "waiting" && (await parts.store.findDecision(partsOf(last, "approval").at(-1).decision));
        if (decision && decision.status === "pending") {
          asked.push(`${decision.kind} ${decision.tool}`);
          void decide(died ? heir : doomed, who, decision.id, { approve: true, scope: "once" });
          await eventually(async () => (await parts.store.findDecision(decision.id))!.status !== "pending");
        }
        return last?.status === "completed" ? last : undefined;
      });
      expect(message.parts.at(-1), `death ${fatal}`).toEqual({ type: "text", text: "Done." });
      for (const name of ["first", "second"]) {
        const unknown = asked.includes(`choose job.${name}`);
        expect(unknown ? [0, 1] : [1], `${name}, death ${fatal}`).toContain(count(name, from));
        outcomes.add(`${name} ${count(name, from)} ${unknown}`);
      }
    }
    expect([...outcomes].sort()).toEqual([
      "first 0 true",
      "first 1 false",
      "first 1 true",
      "second 0 true",
      "second 1 false",
      "second 1 true",
    ]);
  });
});

it("survives its client, and kill -9 in a model call, in a tool call and in a wait; a direct turn is only closed", async () => {
  const { server, cell, count } = await setUp();
  const { anna } = await people(cell, "anna");
  await cell.start();
  const restart = () => cell.signal("SIGKILL").then(() => cell.start());
  const [run, direct] = [await anna.session("agent"), await anna.session("ask")];
  vendor.reply = () => ({ text: "Lost words", hangAfter: 1 });
  const firstText = async (response: Response) => {
    for await (const event of eventsOf(response)) if (event.type === "text") return event.eventId;
  };
  const [lastSeen] = [
    await firstText(await run.stream({ text: "Do the job" })),
    await firstText(await direct.stream({ id: "m1", text: "Hi" })),
  ];
  server.set(tools.with(0, { name: "first", hang: true }));
  vendor.reply = job;
  await restart();
  expect((await direct.settled()).status).toBe("interrupted");
  await eventually(() => count("first") === 1);
  server.set(tools);
  await restart();
  await run.settled();
  expect(await anna.pending()).toMatchObject([
    { kind: "choose", tool: "job.first", options: ["continue", "run_again"] },
  ]);
  expect([(await run.decide({ answer: "run_again" })).status, count("first")]).toEqual(["waiting", 2]);
  await restart();
  const message = await run.decide({ approve: true });
  expect([message.status, count("first"), count("read"), count("second")]).toEqual(["completed", 2, 1, 1]);

  const events: Json[] = [];
  for await (const event of eventsOf(await anna.fetch("GET", `${run.path}/events?after=${lastSeen}`)))
    events.push(event);
  expect([events[0].type, events[0].part, events.length]).toEqual(["reset", 0, message.parts.length + 2]);
  const outcomes = await Promise.all(
    message.receipts.map(
      async (id) => JSON.parse((await anna.call("GET", `/v1/receipts/${id}`)).statement).predicate.outcome,
    ),
  );
  expect(outcomes).toEqual(["crashed", "crashed", "waiting", "waiting", "completed"]);
  vendor.reply = () => ({ text: "Hello." });
  expect((await direct.send({ id: "m1", after: null, text: "Hi" })).message.parts).toEqual([
    { type: "text", text: "Hello." },
  ]);
});

it("asks again when a model repeats a call whose outcome is unknown, whatever it did in between", async () => {
  const { server, cell, count } = await setUp();
  server.set(tools.with(0, { name: "first", die: "after" }));
  const { anna } = await people(cell, "anna");
  await cell.start();
  vendor.reply = () => ({
    toolCalls: ["first", "second", "first"].map((name) => ({ name: `job.${name}`, arguments: "{}" })),
  });
  const run = await anna.session("agent");
  await run.say("Do the job");
  await run.decide({ answer: "continue" });
  expect([(await anna.pending())[0]?.options, count("first"), count("second")]).toEqual([
    ["continue", "run_again"],
    1,
    1,
  ]);
});

it("is followed and cancelled from another replica, which also takes it over, and waits out a failing model", async () => {
  const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  onTestFinished(async () => void (await Promise.all([postgres.stop(), redis.stop()])));
  Object.assign(process.env, { DATABASE_URL: postgres.url, REDIS_URL: redis.url });
  const { cell: one, count } = await setUp({ store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" } });
  const { anna } = await people(one, "anna");
  const two = await writeCell();
  onTestFinished(() => two.stop());
  await cp(one.folder, two.folder, { recursive: true });
  await Promise.all([one.start(), two.start()]);
  const [run, cancelled] = [await anna.session("agent"), await anna.session("agent")];
  vendor.reply = (request) =>
    resultsIn(request).length > 0 || request.raw.includes("Wait") ? { text: "Thinking", hangAfter: 1 } : job(request);
  await Promise.all([run.stream({ text: "Do the job" }), cancelled.stream({ text: "Wait" })]);
  await eventually(() =>
    vendor.requests.some((request) => resultsIn(request).length === 1 && !request.aborted && count("first") === 1),
  );

  anna.cell = two;
  expect((await anna.call("POST", `${cancelled.path}/cancel`)).message.status).toBe("cancelled");
  await eventually(() => vendor.requests.findLast(({ raw }) => raw.includes("Wait"))!.aborted);
  const followed = await anna.fetch("GET", `${run.path}/events`);
  let failures = 1;
  vendor.reply = (request) => (failures-- > 0 ? { status: 500 } : job(request));
  await one.signal("SIGKILL");
  let last: Json;
  for await (last of eventsOf(followed));
  expect(last.message.status).toBe("waiting");
  expect([(await run.decide({ approve: true })).status, count("first"), count("second")]).toEqual(["completed", 1, 1]);
  expect((await cancelled.settled()).status).toBe("cancelled");
});

it("lives on its home cell alone, which borrows a model that it lacks", async () => {
  const fabric = await startFabric(
    { "eu-1": {}, "eu-2": { cell: playedBy(vendor) } },
    { workspaces: [{ ...legal, home: "eu-1", ingress: "any" }] },
  );
  onTestFinished(() => fabric.stop());
  const { "eu-1": home, "eu-2": other } = fabric.cells;
  const { anna } = await people(home, "anna");
  vendor.reply = () => ({ text: "Hello." });
  const chat = await anna.session("ask", { model: "small" });
  expect(await chat.say("Hi")).toMatchObject({ model: "small", provider: "eu-2", route: "local" });
  for (const path of ["/v1/sessions", `${chat.path}/turns`]) {
    const response = await other.post(path, "not read");
    expect([response.status, response.headers.get("location")]).toEqual([421, `${home.url}/`]);
  }
});
