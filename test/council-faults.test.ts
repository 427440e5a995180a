import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { calling, people, resultsIn } from "./support/assistant.ts";
import { eventually, legal, writeCell } from "./support/cell.ts";
import { heardIn, hostsAt, run, settled, start, verifiedRun } from "./support/council.ts";
import { type FakeVendor, startFakeVendor, type VendorRequest } from "./support/fake-vendor.ts";
import { mcpServer } from "./support/mcp.ts";
import { startPostgres, startRedis } from "./support/servers.ts";

let vendor: FakeVendor;
beforeAll(async () => {
  vendor = await startFakeVendor();
});
afterAll(() => vendor.close());

const workflow = {
  roles: { lead: { members: "a1" }, peers: { members: ["a2", "a3"] } },
  steps: [
    { id: "draft", roles: "lead" },
    { id: "review", roles: "peers" },
    { id: "final", roles: "lead" },
  ],
};

const echoing = (request: VendorRequest) => ({ text: `SAID-${request.body.model}_${heardIn(request).join("_")}` });

it("gives the same result from as many finished calls, though the cell is killed in each in turn", async () => {
  const cell = await writeCell({ cell: hostsAt(vendor, "a1", "a2", "a3") });
  onTestFinished(() => cell.stop());
  const { anna } = await people(cell, "anna");
  await cell.start();
  vendor.reply = echoing;
  const undisturbed = await run(anna, workflow);

  let [arrived, answered] = [0, 0];
  // Each call hangs the first time that it comes.
  vendor.reply = (request) =>
    (arrived++ % 2 === 0 ? { text: "Lost", hangAfter: 1 } : ++answered && echoing(request)) as { text: string };
  const started = await start(anna, workflow);
  for (let call = 0; call < 4; call++) {
    await eventually(() => arrived === 2 * call + 1);
    await cell.signal("SIGKILL");
    await cell.start();
  }
  const done = await settled(anna, started);
  expect([done.result, done.finishedCalls, answered]).toEqual([undisturbed.result, 4, 4]);
  const { earlier } = await verifiedRun(anna, done.receipt);
  expect(
    earlier.map(({ statement }: { statement: { predicate: { outcome: string } } }) => statement.predicate.outcome),
  ).toEqual(Array(4).fill(["crashed", "completed"]).flat());
});

it("on PostgreSQL, asks a person about a tool that a crash cut off, and does not run it again", async () => {
  const [postgres, redis, job] = [
    await startPostgres(),
    await startRedis(),
    mcpServer("job", [{ name: "send", hang: true }]),
  ];
  Object.assign(process.env, { DATABASE_URL: postgres.url, REDIS_URL: redis.url });
  const cell = await writeCell({
    cell: {
      ...hostsAt(vendor, "a1"),
      toolServers: [job.entry],
      store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" },
      http: { drainSeconds: 0 },
    },
    policy: { workspaces: [{ ...legal, tools: [{ name: "job.send", effect: "send" }] }] },
  });
  onTestFinished(
    async () => void (await cell.stop().then(() => Promise.all([postgres.stop(), redis.stop(), job.close()]))),
  );
  const { anna } = await people(cell, "anna");
  await cell.start();
  vendor.reply = (request) => (resultsIn(request).length === 0 ? calling("job.send") : { text: "Done." });
  const started = await start(anna, {
    roles: { r: {} },
    steps: [{ id: "s", roles: "r", tools: "job.send", toolMode: "agent" }],
  });
  await eventually(() => job.calls().length === 1);
  await cell.signal("SIGTERM");
  await cell.start();
  const { decision } = await settled(anna, started);
  await anna.call("POST", `/v1/decisions/${decision}`, { answer: "continue" });
  expect([(await settled(anna, started)).result?.summary, job.calls().length]).toEqual(["Done.", 1]);
});
