import { describe, expect, it } from "vitest";
import { admit } from "../../cells/turn/guards.ts";
import type { Model } from "../../cells/turn/model.ts";
import { legal, members } from "../../test/support/cell.ts";
import { memoryLedger } from "../../test/support/ledger.ts";
import {
  ask,
  catalogOf,
  finish,
  localEntry,
  memoryCell,
  requestOf,
  scriptedModel,
  text,
  turnOf,
  vendorEntry,
} from "../../test/support/scripted.ts";

/** Uses 40 tokens for its prompt, and 60 for its answer if it is allowed to. */
const model: Model = {
  async *chat({ sampling }) {
    await new Promise(setImmediate);
    const usage = { inputTokens: 40, cachedTokens: 10, outputTokens: Math.min(60, sampling.maxTokens ?? 60) };
    yield [text(String(sampling.maxTokens)), { type: "usage", usage }, finish];
  },
  embed: () => Promise.reject(new Error("unused")),
};

function cellWith(workspace: object, organization: object = {}) {
  const clock = { ms: Date.UTC(2027, 0, 30, 12) };
  const entries = [
    { ...vendorEntry("frontier", model), price: { input: 1000, cachedInput: 0, output: 2000 }, maxOutputTokens: 500 },
    localEntry("small", model),
  ];
  const policy = {
    organizations: [{ id: "acme", ...organization }],
    workspaces: [{ ...legal, tier: "full", ...workspace }],
  };
  const { cell, journal } = memoryCell(entries, { tier: "full", nowMs: () => clock.ms }, policy);
  const spent = () => journal.receipts.reduce((sum, { usage }) => sum + usage.inputTokens + usage.outputTokens, 0);
  return { cell, journal, clock, spent };
}

const ben = { principal: { id: "p2", user: "ben", workspace: "legal" }, key: "k2" };
const capped = requestOf("Hi", { sampling: { maxTokens: 60 } });

describe("a token budget", () => {
  it.each([requestOf("Hi"), capped])("holds against fifty calls at once, and is used up (%#)", async (request) => {
    const { cell, spent } = cellWith({ budget: { tokensPerDay: 1050 } });
    const codes = (await Promise.all(Array.from({ length: 50 }, () => ask(cell, request)))).map(({ code }) => code);
    expect(new Set(codes)).toEqual(new Set([undefined, "usage_limit"]));
    expect(spent()).toBeLessThanOrEqual(1050);
    expect(spent()).toBeGreaterThan(900);
  });

  it("limits an answer only where one applies", async () => {
    expect((await ask(cellWith({}).cell, "Hi")).said).toBe("undefined");
    expect((await ask(cellWith({ budget: { tokensPerDay: 1e6 } }).cell, "Hi")).said).toBe("500");
  });

  it.each([
    ["tokensPerMinute", "rate_limited", 0, 60_000],
    ["tokensPerDay", "usage_limit", 11 * 3_600_000, 3_600_000],
    ["tokensPerMonth", "usage_limit", 35 * 3_600_000, 3_600_000],
  ])("%s renews with its period", async (key, code, earlyMs, restMs) => {
    const { cell, clock } = cellWith({ budget: { [key]: 150 } });
    await ask(cell, capped);
    clock.ms += earlyMs;
    expect((await ask(cell, capped)).code).toBe(code);
    clock.ms += restMs;
    expect((await ask(cell, capped)).code).toBeUndefined();
  });

  const budget = { tokensPerDay: 150 };
  it.each([
    ["organisation", {}, { budget }, ["usage_limit", "usage_limit"]],
    ["workspace", { budget }, {}, ["usage_limit", "usage_limit"]],
    ["user", { userBudget: budget }, {}, ["usage_limit", undefined]],
    [
      "member",
      { userBudget: { tokensPerDay: 0 }, members: members.map((member) => ({ ...member, budget })) },
      {},
      ["usage_limit", undefined],
    ],
    ["key", { keyBudget: budget }, {}, [undefined, undefined]],
  ])("of a %s binds those in it", async (_, workspace, organization, codes) => {
    const { cell } = cellWith(workspace, organization);
    expect((await ask(cell, capped, "auto", { key: "k1" })).code).toBeUndefined();
    expect((await ask(cell, capped, "auto", { key: "k1" })).code).toBe("usage_limit");
    expect([
      (await ask(cell, capped, "auto", { key: "k3" })).code,
      (await ask(cell, capped, "auto", ben)).code,
    ]).toEqual(codes);
  });

  it("does not tell a request that can never fit to wait", async () => {
    const { events } = await ask(cellWith({ budget: { tokensPerMinute: 50 } }).cell, capped);
    expect(events).toMatchObject([
      { notice: { code: "usage_limit", message: expect.stringContaining("alone needs more") } },
    ]);
  });

  it("charges a hang-up for the whole answer that a vendor was writing", async () => {
    const { cell, journal } = cellWith({ budget: { tokensPerDay: 1000 } });
    const controller = new AbortController();
    cell.catalog = catalogOf([
      vendorEntry(
        "frontier",
        scriptedModel(["hang"], () => controller.abort()),
      ),
    ]);
    await ask(cell, capped, "auto", { signal: controller.signal, streamed: false });
    expect(journal.receipts).toMatchObject([{ outcome: "aborted", usage: { outputTokens: 60 } }]);
  });

  it("remembers what the store had counted", async () => {
    const { cell, clock } = cellWith({ budget: { tokensPerDay: 1000, tokensPerMonth: 2000 } });
    const row = { organization: "acme", workspace: "legal", user: "ben", key: "k", costMicros: 0 };
    for (const [today, tokens, code] of [
      [false, 990, undefined],
      [true, 990, "usage_limit"],
      [false, 1990, "usage_limit"],
    ] as const) {
      cell.quota = memoryLedger([{ ...row, today, tokens }], () => clock.ms);
      expect((await ask(cell, capped)).code).toBe(code);
    }
  });
});

it.each(["costPerDay", "costPerMonth"])("%s stops the vendor and leaves the local model", async (key) => {
  const { cell, journal } = cellWith({ budget: { [key]: 0.2 } });
  expect((await ask(cell, capped, "frontier")).events[0]).toMatchObject({ route: "relay" });
  expect((await ask(cell, capped, "frontier")).events[0]).toMatchObject({ route: "local", degraded: true });
  expect((await ask(cell, capped, "frontier", { neverDegrade: true })).code).toBe("usage_limit");
  expect(journal.receipts.map(({ costMicros }) => costMicros)).toEqual([150_000, 0, 0]);
});

it("keeps a vendor's model with no price out of a cost budget", async () => {
  const { cell } = cellWith({ budget: { costPerDay: 100 } });
  cell.catalog = catalogOf([vendorEntry("frontier", model)]);
  expect((await ask(cell, capped)).code).toBe("usage_limit");
});

it("would charge a crash in the last turn no more than was left", async () => {
  const { cell } = cellWith({ budget: { tokensPerDay: 500 } });
  const demand = { size: { bytes: 1000, fixedTokens: 0 }, maxTokens: 60, maxOutputTokens: 60, price: undefined };
  const { atMost } = await cell.quota.reserve(turnOf(cell), { ...demand, relayed: true });
  expect(atMost?.usage).toMatchObject({ inputTokens: 440, outputTokens: 60 });
});

it("limits requests before their bodies are read", async () => {
  const { cell, clock } = cellWith({ budget: { requestsPerMinute: 1 } });
  const [first, second] = [turnOf(cell), turnOf(cell, { declaredLabel: "wrong" })];
  await admit(first);
  await expect(admit(second)).rejects.toThrow("1 requests a minute");
  expect(second.headroom).toEqual({ requests: { limit: 1, remaining: 0, resetMs: 60_000 }, retryMs: 60_000 });
  clock.ms += 60_000;
  await admit(turnOf(cell));
});
