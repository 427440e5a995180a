import { describe, expect, it } from "vitest";
import { legal } from "../../test/support/cell.ts";
import {
  ask,
  localEntry,
  memoryCell,
  requestOf,
  type Script,
  scriptedModel,
  text,
  turnOf,
  usage,
  vendorEntry,
} from "../../test/support/scripted.ts";
import { replayDecisions } from "../proof/replay.ts";
import { verdictOf } from "./cascade.ts";
import { runChat } from "./chat.ts";
import type { ModelEvent } from "./model.ts";

const sure = (confidence: number): ModelEvent => ({ type: "finish", reason: "stop", confidence });
const says = (words: string, confidence: number): Script => [
  [text(words), usage(1)],
  [usage(2), sure(confidence)],
];
const breaks: Script = [[text("Half an"), usage(1)], "model_unavailable"];

/** The catalog prefers a vendor, then a model outside the cascade, and has the stages in the other order. */
function cellWith(tiny: Script, small: Script, workspace: object = {}, policy: object = {}) {
  const called: string[] = [];
  const model = (name: string, script: Script) =>
    scriptedModel(script, ({ sampling }) => called.push(sampling.confidence ? name : `${name}, unweighed`));
  const entries = [
    vendorEntry("vendor", model("vendor", says("Vendor", 1))),
    localEntry("other", model("other", says("Other", 1))),
    localEntry("small", model("small", small)),
    localEntry("tiny", model("tiny", tiny)),
  ];
  const cascade = [
    { model: "tiny", threshold: 0.8 },
    { model: "small", threshold: 0.5 },
  ];
  const { cell, journal } = memoryCell(
    entries,
    { tier: "full", cascade },
    { workspaces: [{ ...legal, tier: "full", ...workspace }], ...policy },
  );
  const receipt = () => journal.receipts[0]!;
  return { cell, called, receipt };
}

describe("a cascade", () => {
  it.each([
    ["stops at a confident first answer", says("A", 0.8), says("B", 1), "A", ["tiny"], 0.8, false, 2],
    ["moves on from a doubtful one", says("A", 0.79), says("B", 0.6), "B", ["tiny", "small"], 0.6, false, 4],
    ["flags the nearest to its threshold", says("A", 0.6), says("B", 0.4), "B", ["tiny", "small"], 0.4, true, 4],
    ["goes back to an earlier answer", says("A", 0.7), says("B", 0.1), "A", ["tiny", "small"], 0.7, true, 4],
    ["passes over a model that breaks off", breaks, says("B", 0.9), "B", ["tiny", "small"], 0.9, false, 3],
    ["keeps what it has when the last fails", says("A", 0.1), breaks, "A", ["tiny", "small"], 0.1, true, 3],
    ["trusts no empty answer", [[usage(1), sure(1)]], says("B", 0.9), "B", ["tiny", "small"], 0.9, false, 3],
  ])("%s", async (_, tiny, small, expected, models, confidence, partial, outputTokens) => {
    const { cell, called, receipt } = cellWith(tiny, small);
    const { said, events } = await ask(cell, "Why?");
    expect([said, called]).toEqual([expected, models]);
    expect(events.filter(({ type }) => type === "start")).toMatchObject([{ model: said === "A" ? "tiny" : "small" }]);
    expect(verdictOf(receipt())).toEqual({ confidence, partial });
    const spent = { inputTokens: 7 * models.length, outputTokens };
    expect(events.at(-1)).toMatchObject({ parts: [{ text: expected }], usage: spent });
    expect(receipt()).toMatchObject({ outcome: "completed", usage: spent });
    replayDecisions(receipt());
  });

  it("fails when all its models do, and calls no other", async () => {
    const { cell, called, receipt } = cellWith(breaks, ["overloaded"]);
    expect(await ask(cell, "Why?")).toMatchObject({ said: "", code: "overloaded" });
    expect(called).toEqual(["tiny", "small"]);
    replayDecisions(receipt());
  });

  it("leaves a named model alone", async () => {
    const { cell, called, receipt } = cellWith(says("A", 0.1), says("B", 1));
    expect((await ask(cell, "Why?", "tiny")).said).toBe("A");
    expect([called, verdictOf(receipt())]).toEqual([["tiny, unweighed"], undefined]);
  });

  it("skips a model that the workspace has not enabled", async () => {
    const { cell, called } = cellWith(says("A", 1), says("B", 1), { models: ["small", "vendor"] });
    expect([(await ask(cell, "Why?")).said, called]).toEqual(["B", ["small"]]);
  });

  it("guards the answer that it keeps", async () => {
    const kinds = { CARD: { visibleFrom: "confidential" } };
    const { cell } = cellWith(says("A", 0.1), says("It is 4111 1111 1111 1111.", 0.9), {}, { kinds });
    expect((await ask(cell, "Which?", "auto", { user: "ben" })).said).toBe("It is [CARD].");
  });

  it("takes only the kept answer's tool call to the gate", async () => {
    const calls = (name: string, confidence: number): Script => [
      [
        { type: "tool_call", index: 0, id: "c", name },
        { type: "tool_arguments", index: 0, text: "{}" },
        sure(confidence),
      ],
    ];
    const { cell, receipt } = cellWith(calls("wipe", 0.1), calls("read", 0.9));
    const tools = ["wipe", "read"].map((name) => ({ name, parameters: {} }));
    const { events } = await ask(cell, requestOf("Go", { tools }));
    expect(events.at(-1)).toMatchObject({ parts: [{ name: "read", arguments: "{}" }] });
    expect(receipt().decisions.filter(({ kind }) => kind === "gate")).toHaveLength(1);
  });

  it("shows nothing, and counts the tokens, when the caller leaves", async () => {
    const { cell, called, receipt } = cellWith(says("A", 0.1), ["hang"]);
    const left = new AbortController();
    const next = runChat(turnOf(cell, { signal: left.signal }), "auto", requestOf("Why?")).next();
    await expect.poll(() => called).toHaveLength(2);
    left.abort();
    expect((await next).value).toMatchObject([{ type: "notice" }]);
    expect(receipt()).toMatchObject({ outcome: "aborted", usage: { outputTokens: 2 } });
    replayDecisions(receipt());
  });

  it("does not verify with another answer kept, or none", async () => {
    const { cell, receipt } = cellWith(says("A", 0.1), says("B", 0.9));
    await ask(cell, "Why?");
    const forged = receipt();
    const [first, second] = forged.decisions.find((each) => each.kind === "route")!.attempts;
    delete second!.kept;
    expect(() => replayDecisions(forged)).toThrow("no permitted model answered");
    first!.kept = true;
    expect(() => replayDecisions(forged)).toThrow("does not follow from its confidences");
  });
});
