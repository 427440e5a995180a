import { describe, expect, it } from "vitest";
import { signAs } from "../cells/fabric/signed.ts";
import { single, Unreachable } from "../services/fabric/peers.ts";
import { memoryRoot } from "./support/simulation/identities.ts";
import { Port } from "./support/simulation/network.ts";
import { type Exchange, maxStaleMs, type SimulatedCell } from "./support/simulation/simulated-cell.ts";
import { chat, root, World } from "./support/simulation/world.ts";

async function worldOf(cells: Record<string, string[]>, workspace: object = {}) {
  const world = new World(1);
  for (const [id, models] of Object.entries(cells)) world.add(id, models);
  world.publishPolicy(1, [workspace]);
  await world.start();
  const ask = async (cell: SimulatedCell, body = chat("Hi")) => {
    const exchange = cell.ask("legal", body);
    while (!exchange.ended) await world.time.run(50);
    return outcomeOf(exchange);
  };
  return { world, time: world.time, ask, cells: world.cells as [SimulatedCell, SimulatedCell, SimulatedCell] };
}

const outcomeOf = ({ text, headers }: Exchange) =>
  /"code":"(\w+)"/.exec(text)?.[1] ?? `${headers["x-cloister-cell"]} ${headers["x-cloister-route"]}`;
const nodeOf = (cell: SimulatedCell) => cell.process!.node;
const liveOn = (cell: SimulatedCell) =>
  nodeOf(cell)
    .peers.live()
    .map((member) => member.cell);
const never = new AbortController().signal;

describe("placement", () => {
  it("spreads turns by load, and sends a conversation back to the cell that holds it", async () => {
    const { time, ask, cells } = await worldOf({ "us-1": [], "eu-1": ["small"], "eu-2": ["small"] });
    const first = ["A", "B", "C", "D"].map((opening) => cells[0].ask("legal", chat(opening)));
    await time.run(3000);
    expect(first.map(outcomeOf).sort()).toEqual(["eu-1 local", "eu-1 local", "eu-2 local", "eu-2 local"]);
    for (const [at, opening] of ["A", "B", "C", "D"].entries()) {
      const messages = [opening, "Yes?", "More"].map((content, turn) => ({
        role: turn === 1 ? "assistant" : "user",
        content,
      }));
      for (const cell of cells) expect(await ask(cell, chat("", { messages }))).toBe(outcomeOf(first[at]!));
    }
  });

  it("never moves a turn from a busy or lost local model to a vendor", async () => {
    const { world, time, ask, cells } = await worldOf({ "us-1": [], "eu-1": ["small"], "eu-2": ["frontier"] });
    const crowd = Array.from({ length: 20 }, (_, at) => cells[at % 2]!.ask("legal", chat("Hi", { max_tokens: 500 })));
    await time.run(100);
    cells[1].crash();
    await time.run(5000);
    expect([outcomeOf(crowd[0]!), await ask(cells[0])]).toEqual(["model_unavailable", "model_unavailable"]);
    expect([world.uses.length, world.uses.some(({ relay }) => relay)]).toEqual([20, false]);
  });

  it("gives a draining cell no more, and lets it finish", async () => {
    const { time, ask, cells } = await worldOf({ "us-1": [], "eu-1": ["small"], "eu-2": ["small"] });
    const running = cells[0].ask("legal", chat("Hi", { max_tokens: 20 }));
    await time.run(10);
    const [drained, other] = cells[1].process!.context.running.count > 0 ? [cells[1], cells[2]] : [cells[2], cells[1]];
    drained.process!.context.running.paused = true;
    for (let count = 0; count < 3; count++) expect(await ask(cells[0])).toBe(`${other.id} local`);
    await time.run(5000);
    expect(outcomeOf(running)).toBe(`${drained.id} local`);
  });

  it("records a turn whose client leaves before a frozen cell has answered", async () => {
    const { time, cells } = await worldOf({ "us-1": [], "eu-1": ["small"] });
    cells[1].process!.port.silent = true;
    time.after(100, cells[0].ask("legal", chat("Hi")).leave);
    await time.run(200);
    expect([...cells[0].disk.receipts.values()]).toMatchObject([{ outcome: "aborted" }]);
  });

  it("refuses within five seconds of the last cell in the pin going silent", async () => {
    const { time, ask, cells } = await worldOf({ "us-1": [], "eu-1": ["small"], "eu-2": ["small"] });
    for (const cell of cells.slice(1)) cell.process!.port.silent = true;
    const startMs = time.nowMs;
    expect(await ask(cells[0])).toBe("residency_unsatisfiable");
    expect(time.nowMs - startMs).toBeLessThan(5000);
  });
});

describe("a cell that is cut off", () => {
  it("serves on local models until maxStale, across a restart too, and then refuses", async () => {
    const { world, time, ask, cells } = await worldOf({ "eu-1": ["frontier", "small"] });
    const [cell] = cells;
    expect(await ask(cell)).toBe("eu-1 relay");
    cell.process!.port.setConnected(false);
    expect(await ask(cell)).toBe("eu-1 local");
    await time.run(maxStaleMs);
    expect(await ask(cell)).toBe("residency_unsatisfiable");
    cell.crash();
    void cell.start();
    for (const port of world.network.ports) port.setConnected(false);
    await time.run(100);
    expect(await ask(cell)).toBe("residency_unsatisfiable");
    cell.process!.port.setConnected(true);
    await time.run(1100);
    expect(await ask(cell)).toBe("eu-1 relay");
  });

  it("refuses once it hears of a policy that the bucket keeps from it", async () => {
    const { world, time, ask, cells } = await worldOf({ "eu-1": ["small"], "eu-2": ["small"] });
    cells[1].process!.port.deliverChanges = () => {};
    world.publishPolicy(2);
    await time.run(1500);
    expect([nodeOf(cells[1]).state, await ask(cells[1])]).toEqual(["behind", "residency_unsatisfiable"]);
  });
});

describe("what cannot be trusted is ignored and counted:", () => {
  it("a cell with no certificate of this root, an expired one, or one that names another region", async () => {
    const { world, time, ask, cells } = await worldOf({ "us-1": [] });
    const honest = root.certify("eu-9", "us");
    const moved = { ...honest.certificate, region: "eu" };
    const identities = [
      { ...memoryRoot().certify("eu-7", "eu"), root: root.root },
      root.certify("eu-8", "eu", { expiresAtMs: 1 }),
      { ...honest, certificate: moved, signed: signAs("certificate", moved, honest.sign) },
    ];
    for (const identity of identities) void world.add(identity.certificate.cell, ["small"], { identity }).start();
    await time.run(1500);
    expect([liveOn(cells[0]), await ask(cells[0])]).toEqual([["us-1"], "residency_unsatisfiable"]);
    const before = nodeOf(cells[0]).status().ignored.uncertified;
    expect(before).toBeGreaterThanOrEqual(6);
    const impostor = nodeOf(cells[1]).peers;
    const refused = expect(
      single(impostor.call(impostor.live()[1]!, "forward", new Uint8Array(), never)),
    ).rejects.toThrow(Unreachable);
    await time.run(5000);
    await refused;
  });

  it("a revoked cell, whose running calls end too", async () => {
    const { world, time, ask, cells } = await worldOf({ "us-1": [], "eu-1": ["small"] });
    const running = cells[0].ask("legal", chat("Hi", { max_tokens: 5000, stream: true }));
    cells[1].process!.port.deliverChanges = () => {};
    await time.run(500);
    world.decree("revocations", 1, { serials: [cells[1].machine.identity.certificate.serial] });
    await time.run(1100);
    expect([outcomeOf(running), await ask(cells[0])]).toEqual(["model_unavailable", "residency_unsatisfiable"]);
    expect(nodeOf(cells[0]).status().ignored.revoked).toBeGreaterThan(0);
  });

  it("every message played again, or with a bit changed", async () => {
    const { world, time, ask, cells } = await worldOf({ "us-1": [], "eu-1": ["small"] });
    const recording: [string, Uint8Array][] = [];
    const spy = new Port(world.network);
    for (const subject of ["cloister.heartbeat", `cloister.link.${nodeOf(cells[1]).presence.instance}`])
      spy.subscribe(subject, (data) => recording.push([subject, data]));
    expect(await ask(cells[0])).toBe("eu-1 local");
    await time.run(1000);
    const played = recording.splice(0);
    for (const [subject, data] of played) spy.publish(subject, data);
    await time.run(10);
    const toLink = played.filter(([subject]) => subject.includes("link")).length;
    expect(nodeOf(cells[1]).status().ignored.replayed).toBeGreaterThan(toLink);
    for (const [subject, data] of played) spy.publish(subject, data.with(-1, data.at(-1)! ^ 1).with(3, data[3]! ^ 1));
    await time.run(100);
    expect(nodeOf(cells[1]).status().ignored.forged).toBeGreaterThan(0);
    expect(world.uses).toHaveLength(1);

    cells[1].crash();
    await time.run(4000);
    for (const [subject, data] of played) spy.publish(subject, data);
    await time.run(10);
    expect(liveOn(cells[0])).toEqual(["us-1"]);
  });

  it("a policy that is rolled back, which the cells then put right", async () => {
    const { world, time, ask, cells } = await worldOf({ "eu-1": ["small"] });
    const old = world.network.bucket.get("policy")!.value;
    world.publishPolicy(2, [{ tier: "off" }]);
    await time.run(100);
    cells[0].crash();
    world.network.store("policy", old);
    await world.start();
    expect([await ask(cells[0]), nodeOf(cells[0]).status().ignored.rolled_back]).toEqual(["ai_off", 1]);
    const late = world.add("eu-2", ["small"]);
    await world.start();
    expect(await ask(late)).toBe("ai_off");
  });

  it("a forwarder's own view of the policy", async () => {
    const { world, ask, cells } = await worldOf({ "us-1": [], "eu-1": ["small"] }, { ingress: "pinned" });
    nodeOf(cells[0]).policy.workspaces.get("legal")!.ingress = "any";
    expect([await ask(cells[0]), world.uses]).toEqual(["forbidden", []]);
  });

  it("a borrower's own view of the policy", async () => {
    const { world, ask, cells } = await worldOf({ "us-1": [], "eu-1": ["small"] });
    nodeOf(cells[0]).policy.workspaces.get("legal")!.pin = null;
    expect([await ask(cells[0], chat("Hi", { model: "small@eu-1" })), world.uses]).toEqual(["forbidden", []]);
  });
});

it("a slow reader holds the model back, two cells away", async () => {
  const { world, time, cells } = await worldOf({ "us-1": [], "eu-1": ["small"], "eu-2": [] });
  cells[1].process!.context.running.enter("busy");
  await time.run(1100);
  world.random.pick = (items) => items[0]!;
  let stalled: (() => void) | undefined;
  let reading = false;
  const paced = async () => (reading ? undefined : new Promise<void>((resume) => (stalled = resume)));
  const exchange = cells[0].ask("legal", chat("Hi", { model: "small@eu-1", max_tokens: 4000, stream: true }), paced);
  await time.run(6000);
  const held = world.uses[0]!.tokens;
  await time.run(6000);
  expect([world.uses[0]!.tokens, held < 3000, exchange.headers["x-cloister-cell"]]).toEqual([held, true, "eu-2"]);
  reading = true;
  stalled!();
  await time.run(4000);
  expect([exchange.ended, exchange.text.match(/"content":"\d/g)?.length]).toEqual([true, 4000]);
});
