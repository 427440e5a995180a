import { expect, it } from "vitest";
import { replayDecisions } from "../cells/proof/replay.ts";
import { type Exchange, maxStaleMs, type SimulatedCell } from "./support/simulation/simulated-cell.ts";
import { chat, World } from "./support/simulation/world.ts";

const firstSeed = Number(process.env.SEED ?? 1);
const seeds = Number(process.env.SEEDS ?? 200);

const stormMs = 10_000;
const tokensPerDay = 400;
const whole = "1 2 3 4 5 6 ";

/** The longest that a turn may take: its wait for a budget, and a few dead links. */
const patienceMs = 45_000;

const workspaces = (movedTo: string) => [
  { id: "open" },
  { id: "pinned", ingress: "pinned" },
  { id: "budgeted", budget: { tokensPerDay } },
  { id: "moving", residency: [movedTo] },
];

type Sent = { cell: SimulatedCell; process: unknown; workspace: string; exchange: Exchange };

/** Returns when the fault will be over. */
function unleash(world: World) {
  const { random, network, time, cells } = world;
  const cell = random.pick(cells);
  const port = cell.process?.port;
  const forMs = random.pick([50, 1500, 8000]);
  const forAWhile = (change: (on: boolean) => void) => {
    change(true);
    time.after(forMs, () => change(false));
  };
  random.pick([
    () => forAWhile((on) => (on ? cell.crash() : void cell.start())),
    () => forAWhile((on) => port?.setConnected(!on)),
    () => forAWhile((on) => port && Object.assign(port, { silent: on })),
    () => forAWhile((on) => [...network.ports].map((each) => each.setConnected(!on))),
    () =>
      forAWhile((on) =>
        [...network.ports].map((each) => Object.assign(each, { side: on && random.chance(0.5) ? 1 : 0 })),
      ),
    () => Object.assign(cell.machine, { epochMs: cell.machine.epochMs + Math.round((random.next() - 0.5) * 20_000) }),
  ])();
  return time.nowMs + forMs;
}

function send(sent: Sent[], cell: SimulatedCell, workspace: string, more: object) {
  const exchange = cell.ask(workspace, chat(`zebracorn ${sent.length}`, more));
  sent.push({ cell, process: cell.process, workspace, exchange });
  return exchange;
}

function answerOf({ status, text }: Exchange) {
  if (status !== 200 || !/"finish_reason":"stop"/.test(text)) return undefined;
  return Array.from(text.matchAll(/"content":"([^"]*)"/g), ([, piece]) => piece).join("");
}

async function simulate(seed: number) {
  const world = new World(seed);
  const { random, network, time, cells, uses } = world;
  const skewed = () => ({ epochMs: Date.UTC(2030, 0, 10, 12) + Math.round((random.next() - 0.5) * 60_000) });
  world.add("eu-1", ["small"], skewed());
  world.add("eu-2", ["frontier", "small"], { ...skewed(), vendorRegion: random.pick(["eu", "us"]) });
  world.add("eu-3", [], skewed());
  const us = world.add("us-1", ["frontier", "small"], skewed());
  let leaked = false;
  network.overhear = (data) => {
    leaked ||= Buffer.from(data).includes("zebracorn");
  };
  world.publishPolicy(1, workspaces("eu"));
  await world.start();

  network.faults = {
    loss: random.pick([0, 0.01, 0.08]),
    duplication: random.pick([0, 0.1]),
    reordering: random.pick([0, 0.03]),
  };
  // A cell cannot learn of a policy that no bucket and no cell has, so a run has one of these and not both.
  const movedMs = random.chance(0.5) ? time.nowMs + 500 : Infinity;
  time.after(500, () => (movedMs < Infinity ? world.publishPolicy(2, workspaces("us")) : network.loseBucket()));
  const sent: Sent[] = [];
  let calmMs = 0;
  for (let count = 0; count < 6; count++)
    time.after(random.next() * stormMs, () => {
      calmMs = Math.max(calmMs, unleash(world));
    });
  for (let count = 0; count < 40; count++) {
    time.after(random.next() * stormMs, () => {
      const cell = random.pick(cells);
      if (!cell.process) return;
      const workspace = random.pick(["open", "pinned", "budgeted", "budgeted", "moving"]);
      const model = random.pick(["auto", "small", "frontier", "small@eu-1"]);
      const { leave } = send(sent, cell, workspace, { model, stream: random.chance(0.5) });
      if (random.chance(0.1)) time.after(random.next() * 300, leave);
    });
  }
  await time.run(stormMs);
  network.faults = { loss: 0, duplication: 0, reordering: 0 };
  await time.run(Math.max(0, calmMs - time.nowMs));
  const waiting = () => sent.filter(({ cell, process, exchange }) => !exchange.ended && cell.process === process);
  const busy = () =>
    cells.filter(({ process }) => process?.node.state !== "joined" || process.context.running.count > 0);
  const unmet = () => cells.some(({ process }) => process?.node.peers.live().length !== cells.length);
  while ((waiting().length + busy().length > 0 || unmet()) && time.nowMs < stormMs + patienceMs) await time.run(500);
  expect([waiting().length, busy().map(({ id }) => id), unmet()], "everything ends, and every cell rejoins").toEqual([
    0,
    [],
    false,
  ]);

  const afterwards = cells.map((cell) => send(sent, cell, "open", { model: "small" }));
  await time.run(1500);
  expect(afterwards.map(answerOf), "every cell answers again").toEqual(cells.map(() => whole));

  const pinAt = (workspace: string, atMs: number) =>
    workspace !== "moving" || atMs < movedMs ? ["eu"] : atMs > movedMs + maxStaleMs + 100 ? ["us"] : ["eu", "us"];
  expect(
    uses.filter(({ region, workspace, atMs }) => !pinAt(workspace, atMs).includes(region)),
    "no turn outside its pin",
  ).toEqual([]);
  expect(
    sent.some(({ cell, workspace, exchange }) => cell === us && workspace === "pinned" && exchange.read),
    "no body read outside",
  ).toBe(false);
  expect(leaked, "no content on NATS").toBe(false);
  const spent = uses.reduce((sum, { workspace, tokens }) => sum + (workspace === "budgeted" ? tokens : 0), 0);
  expect(spent, "no budget overshoot").toBeLessThanOrEqual(tokensPerDay);
  for (const { exchange } of sent.filter(({ exchange }) => answerOf(exchange) !== undefined)) {
    const { "x-cloister-cell": by, "x-cloister-receipt": id } = exchange.headers;
    const receipt = cells.find((cell) => cell.id === by)!.disk.receipts.get(id!);
    expect([answerOf(exchange), receipt?.outcome], "an acknowledged turn is whole, and has its receipt").toEqual([
      whole,
      "completed",
    ]);
  }
  for (const { disk, bugs } of cells) {
    expect(bugs).toEqual([]);
    for (const { statement } of disk.receipts.values()) replayDecisions(JSON.parse(statement).predicate);
  }
  return sent
    .filter(({ exchange }) => !exchange.left)
    .map(
      ({ exchange }) =>
        /"code":"(\w+)"/.exec(exchange.text)?.[1] ??
        (exchange.headers["x-cloister-forwarded-by"] ? "forwarded" : "here"),
    );
}

it(`keeps pins, receipts and budgets, and never hangs, through ${seeds} storms`, async () => {
  const outcomes = new Set<string>();
  for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
    const seen = await simulate(seed).catch((cause) =>
      Promise.reject(new Error(`Failed with SEED=${seed} SEEDS=1`, { cause })),
    );
    for (const outcome of seen) outcomes.add(outcome);
  }
  if (seeds >= 50)
    expect([...outcomes]).toEqual(
      expect.arrayContaining([
        "here",
        "forwarded",
        "wrong_cell",
        "usage_limit",
        "residency_unsatisfiable",
        "model_unavailable",
      ]),
    );
  expect(outcomes).not.toContain("internal");
}, 1_800_000);

it("runs the same way from the same seed", async () => {
  expect(await simulate(firstSeed)).toEqual(await simulate(firstSeed));
});
