import { expect, it } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { allowanceBytes, MemoryBudget, megabyte } from "./memory-budget.ts";

function open() {
  const [clock, unloaded] = [new ManualClock(), [] as string[]];
  const budget = new MemoryBudget(100, clock);
  const load = async (name: string, bytes: number, idleSinceMs?: number) => {
    const tenant = {
      idleSinceMs,
      async passivate() {
        unloaded.push(name);
        budget.release(tenant);
      },
    };
    await budget.reserve(tenant, bytes, new AbortController().signal);
    return tenant;
  };
  return { clock, budget, unloaded, load };
}

it("unloads the least recently used idle model, and no more than it must", async () => {
  const { load, unloaded } = open();
  await Promise.all([load("recent", 30, 9), load("stale", 30, 1), load("busy", 30)]);
  await load("new", 40);
  expect(unloaded).toEqual(["stale"]);
});

it("waits for a busy model, unloading nothing in vain, and refuses if it stays busy", async () => {
  const { load, unloaded, clock, budget } = open();
  const [busy] = await Promise.all([load("busy", 60), load("idle", 10, 1)]);
  const refused = expect(load("first", 50)).rejects.toMatchObject({ notice: { code: "overloaded" } });
  await Promise.all([refused, clock.advance(30_000)]);
  expect(unloaded).toEqual([]);
  const second = load("second", 50);
  busy.idleSinceMs = 0;
  budget.reconsider();
  await second;
  expect(unloaded).toEqual(["busy"]);
});

it("divides the budget so that models stay loaded side by side where they can", () => {
  const chat = { purpose: "chat", sizeBytes: 1000 * megabyte } as const;
  const all = [chat, chat, { purpose: "embedding", sizeBytes: 88 * megabyte } as const];
  const allowed = (budgetMb: number) => allowanceBytes(chat, all, budgetMb * megabyte) / megabyte;
  expect([allowed(10_600), allowed(3000), allowed(1800)]).toEqual([5000, 2400, 1800]);
});
