import { describe, expect, it } from "vitest";
import { legal } from "../../test/support/cell.ts";
import {
  ask,
  hello,
  localEntry,
  memoryCell,
  requestOf,
  type Script,
  scriptedModel,
  text,
  turnOf,
  usage,
} from "../../test/support/scripted.ts";
import { replayDecisions } from "../proof/replay.ts";
import { runChat } from "./chat.ts";
import { admit } from "./guards.ts";
import type { Cell } from "./ports.ts";

function cellWith(scripts: Record<string, Script>, overrides: Partial<Cell> = {}, workspace: object = {}) {
  const called: string[] = [];
  const entries = Object.entries(scripts).map(([name, script]) =>
    localEntry(
      name,
      scriptedModel(script, () => called.push(name)),
    ),
  );
  return { called, ...memoryCell(entries, overrides, { workspaces: [{ ...legal, ...workspace }] }) };
}

describe("the guards", () => {
  it.each([
    ["a cell that is off", { tier: "off" }, {}, {}, "ai_off"],
    ["a workspace with no tier", {}, { tier: undefined }, {}, "ai_off"],
    ["someone who is no member", {}, {}, { user: "eve" }, "forbidden"],
    ["a cell outside the pin", { region: "us" }, {}, {}, "residency_unsatisfiable"],
    ["a region that only starts like the pin", { region: "europe" }, {}, {}, "residency_unsatisfiable"],
    ["a region wider than the pin", { region: "eu" }, { residency: ["eu/de"] }, {}, "residency_unsatisfiable"],
    ["a cell with no region", { region: null }, {}, {}, "residency_unsatisfiable"],
    ["a cell with no clearance", { clearance: null }, {}, {}, "classification_refused"],
    ["a label above the cell", { clearance: "internal" }, {}, { declaredLabel: "Secret" }, "classification_refused"],
    ["a label above the asker", {}, {}, { user: "ben", declaredLabel: "secret" }, "classification_refused"],
    ["a label that does not exist", {}, {}, { declaredLabel: "hush" }, "invalid_request"],
  ] as const)("refuse %s, with a receipt", async (_, overrides, workspace, caller, code) => {
    const { cell, journal, called } = cellWith({ small: hello }, overrides, workspace);
    expect((await ask(cell, "Hi", "auto", caller)).code).toBe(code);
    expect(called).toEqual([]);
    expect(journal.receipts).toMatchObject([{ outcome: "refused", notice: code }]);
    replayDecisions(journal.receipts[0]!);
  });

  it("take the highest label, whatever the caller declares", async () => {
    const { cell, journal } = cellWith({ small: hello });
    await ask(cell, "Hi", "auto", { declaredLabel: "public" });
    await ask(cell, "SECRET\nHi", "auto", { declaredLabel: "confidential" });
    expect(journal.receipts.map(({ decisions }) => decisions[0]?.facts.label)).toEqual(["internal", "secret"]);
  });

  it("find a marking in a schema", async () => {
    const { cell } = cellWith({ small: hello });
    const schema = { type: "object", properties: { plan: { description: "SECRET\nplans" } } };
    for (const more of [
      { tools: [{ name: "t", parameters: schema }] },
      { format: { type: "schema" as const, name: "s", schema } },
    ]) {
      expect((await ask(cell, requestOf("Hi", more), "auto", { user: "ben" })).code).toBe("classification_refused");
    }
  });

  it("refuse a turn whose label the policy has renamed meanwhile", async () => {
    const { cell, journal } = cellWith({ small: hello });
    const turn = turnOf(cell);
    await admit(turn);
    const renamed = { ...cell.policy(), labels: ["public", "staff", "secret"] };
    cell.policy = () => renamed;
    for await (const events of runChat(turn, "auto", requestOf("Hi")))
      expect(events).toMatchObject([{ notice: { code: "forbidden" } }]);
    replayDecisions(journal.receipts[0]!);
  });

  it("keep the caller's own words out of the receipt", async () => {
    const { cell, journal } = cellWith({ small: hello });
    expect((await ask(cell, "planted", "planted-model")).code).toBe("model_not_found");
    expect(journal.closed[0]?.statement).not.toContain("planted");
  });
});

describe("the record", () => {
  it("is on disk before the model is called, and the receipt before the end is told", async () => {
    const seen: number[] = [];
    const { cell, journal } = memoryCell([
      localEntry(
        "small",
        scriptedModel(hello, () => seen.push(journal.opened.size)),
      ),
    ]);
    for await (const events of runChat(turnOf(cell), "auto", requestOf("Hi"))) {
      if (events.at(-1)?.type === "end") seen.push(journal.closed.length);
    }
    expect(seen).toEqual([1, 1]);
    expect(journal.receipts).toMatchObject([{ outcome: "completed", usage: { inputTokens: 7, outputTokens: 2 } }]);
  });

  it("stops the turn if it cannot be opened", async () => {
    const { cell, journal, called } = cellWith({ small: hello });
    journal.failOn = "open";
    expect((await ask(cell, "Hi")).code).toBe("internal");
    expect(called).toEqual([]);
  });

  it("fails the turn if the receipt cannot be written, and owes it", async () => {
    const { cell, journal } = cellWith({ small: hello });
    journal.failOn = "close";
    const { events, code } = await ask(cell, "Hi");
    expect(code).toBe("internal");
    expect(events.map(({ type }) => type)).not.toContain("end");
    expect(journal.owed).toMatchObject([{ outcome: "failed" }]);
  });

  it.each(["aborts", "stops reading"])("counts the tokens so far when the caller %s", async (how) => {
    const { cell, journal } = cellWith({ small: [[text("Hel"), usage(1)], "hang"] });
    const controller = new AbortController();
    for await (const _ of runChat(turnOf(cell, { signal: controller.signal }), "auto", requestOf("Hi"))) {
      if (how === "aborts") controller.abort();
      else break;
    }
    expect(journal.receipts).toMatchObject([{ outcome: "aborted", usage: { outputTokens: 1 } }]);
  });

  it("only counts an overloaded turn", async () => {
    const { cell, journal } = cellWith({ small: ["overloaded"] });
    expect((await ask(cell, "Hi")).code).toBe("overloaded");
    expect([journal.closed.length, journal.opened.size]).toEqual([0, 0]);
  });
});

describe("failover", () => {
  it("walks the route under auto, and not for a named model", async () => {
    const { cell, called, journal } = cellWith({ first: ["model_unavailable"], embedder: hello, second: hello });
    expect((await ask(cell, "Hi")).said).toBe("Hello");
    expect((await ask(cell, "Hi", "first")).code).toBe("model_unavailable");
    expect(called).toEqual(["first", "second", "first"]);
    journal.receipts.forEach(replayDecisions);
  });

  it("never splices two answers", async () => {
    const { cell, called } = cellWith({ first: [[text("Hel")], "model_unavailable"], second: hello });
    expect(await ask(cell, "Hi")).toMatchObject({ said: "Hel", code: "model_unavailable" });
    expect(called).toEqual(["first"]);
  });

  it("does not hide a bad request", async () => {
    const { cell, called } = cellWith({ first: ["invalid_request"], second: hello });
    expect((await ask(cell, "Hi")).code).toBe("invalid_request");
    expect(called).toEqual(["first"]);
  });
});
