import { expect, it } from "vitest";
import { LeaseFabric, policyOf } from "./support/lease-fabric.ts";

const cells = ["a", "b", "c"];

async function useUp(fabric: LeaseFabric, cell: string) {
  for (;;) {
    const result = await fabric.run(fabric.turn(cell));
    if ("code" in result) return result;
  }
}

it("needs no call for most turns, and shows the real limit", async () => {
  const fabric = new LeaseFabric({ tokensPerDay: 1e6 });
  for (let turns = 0; turns < 50; turns++) await fabric.run(fabric.turn("b"));
  expect((await fabric.run(fabric.turn("b"))).headroom?.tokens).toMatchObject({ limit: 1e6, remaining: 1e6 - 5100 });
  expect(fabric.calls).toBe(1);
});

it("lets one cell use up what the others held", async () => {
  const fabric = new LeaseFabric({ tokensPerDay: 3000, tokensPerMonth: 5000 });
  for (const cell of cells) await fabric.run(fabric.turn(cell));
  expect(await useUp(fabric, "c")).toMatchObject({ code: "usage_limit" });
  expect(fabric.charged).toEqual({ a: 100, b: 100, c: 2800 });
});

it("waits for what another cell's running turn holds", async () => {
  const fabric = new LeaseFabric({ tokensPerDay: 150 });
  const slow = fabric.turn("b", 10, 5000);
  await fabric.run(fabric.sleep(1000));
  await fabric.run(Promise.all([slow, fabric.turn("c")]));
  expect(fabric.charged).toEqual({ a: 0, b: 10, c: 100 });
});

it("spends its share without the home cell, and then names it", async () => {
  const fabric = new LeaseFabric({ tokensPerDay: 10_100 });
  await fabric.run(fabric.turn("b"));
  fabric.down.add("a");
  expect(await useUp(fabric, "b")).toMatchObject({
    code: "overloaded",
    message: expect.stringMatching(/home cell, a/),
  });
  expect(fabric.spent).toBe(1100);
});

it("keeps a dead holder's allowance counted, through the keeper's restart", async () => {
  const fabric = new LeaseFabric({ tokensPerDay: 10_100 });
  await fabric.run(fabric.turn("b"));
  fabric.down.add("b");
  fabric.restart("a");
  await useUp(fabric, "c");
  expect(fabric.charged.c).toBe(9000);
});

it("gives up an allowance when the limit falls, and takes more when it rises", async () => {
  const fabric = new LeaseFabric({ tokensPerDay: 1e6 });
  for (const cell of cells) await fabric.run(fabric.turn(cell));
  for (const tokensPerDay of [1000, 2000]) {
    fabric.policy = policyOf({ tokensPerDay });
    for (const cell of cells) await useUp(fabric, cell);
    expect(fabric.spent).toBe(tokensPerDay);
  }
});

it("does not report a day that it has forgotten as unspent", async () => {
  const fabric = new LeaseFabric({ tokensPerDay: 1000 });
  await useUp(fabric, "b");
  fabric.nowMs += 86_400_000;
  fabric.charged.b = 0;
  fabric.restart("b");
  fabric.nowMs -= 86_400_000;
  await useUp(fabric, "c");
  expect(fabric.charged.c).toBe(0);
});

it("neither overshoots nor hangs through losses and restarts, and strands nothing", async () => {
  for (let seed = 1; seed <= 300; seed++) {
    let state = seed * 7919;
    const random = () => {
      state = (state * 48271) % 2147483647;
      return state / 2147483647;
    };
    const upTo = (bound: number) => Math.floor(random() * bound);
    const limit = 500 + upTo(2500);
    const fabric = new LeaseFabric({ tokensPerDay: limit }, random);
    fabric.loss = upTo(3) * 0.15;
    const later = (act: () => unknown) => fabric.sleep(upTo(3000)).then(act);
    const turns = Array.from({ length: 40 }, () => later(() => fabric.turn(cells[upTo(3)]!, 70 + upTo(31), upTo(500))));
    const crashes = Array.from({ length: upTo(4) }, () => later(() => fabric.restart(cells[upTo(3)]!)));
    await fabric.run(Promise.all([...turns, ...crashes]));
    expect(fabric.spent, `seed ${seed}`).toBeLessThanOrEqual(limit);

    fabric.loss = 0;
    await fabric.run(fabric.sleep(10_000));
    expect((await useUp(fabric, cells[upTo(3)]!)).code, `seed ${seed}`).toBe("usage_limit");
    expect(fabric.spent, `seed ${seed}`).toBeLessThanOrEqual(limit);
    expect(fabric.spent, `seed ${seed}`).toBeGreaterThan(limit - 100);
    const leased = [...fabric.rows.values()].flat().reduce((sum, { allowed }) => sum + allowed, 0);
    expect(leased, `seed ${seed}`).toBeLessThanOrEqual(limit);
  }
});
