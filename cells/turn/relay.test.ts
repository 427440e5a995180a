import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { legal } from "../../test/support/cell.ts";
import {
  ask,
  detect,
  finish,
  hello,
  localEntry,
  memoryCell,
  requestOf,
  type Script,
  scriptedModel,
  text,
  turnOf,
  vendorEntry,
} from "../../test/support/scripted.ts";
import { replayDecisions } from "../proof/replay.ts";
import { runEmbedding } from "./embed.ts";
import type { ChatRequest } from "./model.ts";
import { Fault, notice } from "./notice.ts";
import { modelsOfferedTo } from "./offer.ts";

const labels = ["public", "internal", "confidential", "secret"];

function relayCell(workspace: object = {}, policy: object = {}, vendorScript: Script = hello) {
  const sent: ChatRequest[] = [];
  const vendor = vendorEntry(
    "frontier",
    scriptedModel(vendorScript, (request) => sent.push(request)),
    { accepts: ["image"] },
  );
  const entries = [
    vendor,
    localEntry("small", scriptedModel([[text("Local"), finish]])),
    vendorEntry("embedder", scriptedModel([])),
    localEntry("embedder-2", scriptedModel([])),
  ];
  return {
    sent,
    ...memoryCell(entries, { tier: "full" }, { workspaces: [{ ...legal, tier: "full", ...workspace }], ...policy }),
  };
}

it("never escalates, whatever the policy and the faults", async () => {
  const [label, region] = [fc.constantFrom(...labels), fc.constantFrom("eu", "eu/de", "europe", "us", null)];
  const tier = fc.constantFrom("off", "sovereign", "full", "full", "full", "full");
  const fault = fc.constantFrom<Script>(
    hello,
    ["model_unavailable"],
    ["overloaded"],
    ["context_length_exceeded"],
    [[text("Hel")], "model_unavailable"],
  );
  const model = fc.record({ vendor: fc.boolean(), region, clearance: label, script: fault });
  const world = fc.record({
    models: fc.array(model, { minLength: 1, maxLength: 5, size: "max" }),
    cellTier: tier,
    workspaceTier: tier,
    pin: fc.constantFrom(undefined, undefined, ["eu"], ["eu/de", "us"]),
    relayUpTo: label,
    floor: fc.constantFrom("public", "internal"),
    declared: fc.option(label, { nil: undefined, freq: 2 }),
    banner: fc.constantFrom("", "", "", "confidential"),
    wanted: fc.constantFrom("auto", "auto", "m0", "m1"),
    neverDegrade: fc.boolean(),
    diskFull: fc.constantFrom(false, false, false, true),
  });
  let vendorCalls = 0;
  const property = fc.asyncProperty(world, async (given) => {
    const calls: { at: number; recorded: string }[] = [];
    const entries = given.models.map(({ vendor, script, ...place }, at) => {
      const called = scriptedModel(script, () =>
        calls.push({ at, recorded: [...journal.opened.values()][0]?.statement ?? "" }),
      );
      return (vendor ? vendorEntry : localEntry)(`m${at}`, called, place);
    });
    const workspace = { ...legal, tier: given.workspaceTier, residency: given.pin, label: given.floor };
    const { cell, journal } = memoryCell(
      entries,
      { tier: given.cellTier },
      { relayUpTo: given.relayUpTo, workspaces: [workspace] },
    );
    if (given.diskFull) journal.failOn = "open";
    await ask(cell, `${given.banner.toUpperCase()}\nHi`, given.wanted, {
      declaredLabel: given.declared,
      neverDegrade: given.neverDegrade,
    });

    const level = Math.max(...[given.floor, given.declared, given.banner].map((each) => labels.indexOf(each!)));
    for (const [order, { at, recorded }] of calls.entries()) {
      const { vendor, region, clearance } = given.models[at]!;
      expect(recorded).toMatch(new RegExp(`"attempts":.*"model":"m${at}"`));
      expect(level).toBeLessThanOrEqual(labels.indexOf(clearance));
      if (given.pin) expect(given.pin[0] === "eu" ? ["eu", "eu/de"] : ["eu/de", "us"]).toContain(region);
      if (!vendor) continue;
      vendorCalls++;
      expect([given.cellTier, given.workspaceTier]).toEqual(["full", "full"]);
      expect(level).toBeLessThanOrEqual(labels.indexOf(given.relayUpTo));
      expect(calls.slice(0, order).every((earlier) => given.models[earlier.at]!.vendor)).toBe(true);
    }
    journal.receipts.forEach(replayDecisions);
  });
  await fc.assert(property, { numRuns: 3000 });
  expect(vendorCalls).toBeGreaterThan(100);
});

describe("a named vendor model", () => {
  it.each([
    ["above relayUpTo", {}, "CONFIDENTIAL\nHi", "classification_refused"],
    ["outside the pin", { residency: ["eu/de"] }, "Hi", "residency_unsatisfiable"],
    ["in a sovereign workspace", { tier: "sovereign" }, "Hi", "forbidden"],
    ["that is not enabled", { models: ["small"] }, "Hi", "model_not_found"],
  ])("%s degrades, or is refused if the caller says never", async (_, workspace, prompt, code) => {
    const { cell, sent } = relayCell(workspace);
    expect((await ask(cell, prompt, "frontier")).events[0]).toMatchObject({
      model: "small",
      route: "local",
      degraded: true,
    });
    expect((await ask(cell, prompt, "frontier", { neverDegrade: true })).code).toBe(code);
    expect(sent).toEqual([]);
  });

  it("degrades when it is down, and not when it rejects the request", async () => {
    expect((await ask(relayCell({}, {}, ["model_unavailable"]).cell, "Hi", "frontier")).said).toBe("Local");
    expect((await ask(relayCell({}, {}, ["context_length_exceeded"]).cell, "Hi", "frontier")).code).toBe(
      "context_length_exceeded",
    );
  });

  it("gets an image only where policy says so", async () => {
    const request = requestOf("", {
      messages: [
        {
          role: "user",
          parts: [
            { type: "attachment", kind: "image", url: "https://example.org/?for=zoe@example.org", name: "Anna.png" },
          ],
        },
      ],
    });
    expect((await ask(relayCell().cell, request, "frontier")).code).toBe("unsupported_attachment");
    const { cell, sent } = relayCell({ relayAttachments: ["image"] });
    expect((await ask(cell, request, "frontier")).said).toBe("Hello");
    expect(JSON.stringify(sent)).not.toMatch(/Anna|zoe/);
  });

  it("is not called once the policy has taken it back", async () => {
    const { cell, sent, journal } = relayCell();
    const open = journal.open.bind(journal);
    journal.open = (entry) => {
      cell.policy = relayCell({ tier: "sovereign" }).cell.policy;
      return open(entry);
    };
    expect([(await ask(cell, "Hi", "frontier")).code, sent]).toEqual(["forbidden", []]);
  });
});

it("offers and picks only what both the organisation and the workspace enable", async () => {
  const { cell } = relayCell(
    { models: ["frontier", "small"] },
    { organizations: [{ id: "acme", models: ["small", "embedder"] }] },
  );
  expect(modelsOfferedTo(cell, { user: "anna", workspace: "legal" }).map(({ name }) => name)).toEqual(["small"]);
  expect((await ask(cell, "Hi")).events[0]).toMatchObject({ model: "small", degraded: false });
});

it("never changes an embedding's model", async () => {
  const result = await runEmbedding(turnOf(relayCell().cell), "auto", { inputs: ["SECRET\nPlans"] });
  expect(result).toMatchObject({ notice: { code: "classification_refused" } });
});

describe("redaction", () => {
  const email = "zoe@example.org";

  it("reaches escaped arguments, numbers, results and schemas, and leaves JSON that is otherwise the same", async () => {
    const { cell, sent, journal } = relayCell();
    const parameters = {
      type: "object",
      properties: { password: { type: "string", default: email }, n: { maximum: 4111111111111111 } },
    };
    const messages: ChatRequest["messages"] = [
      { role: "system", name: "Zoe_Okafor", parts: [{ type: "text", text: `Write to ${email}` }] },
      {
        role: "assistant",
        parts: [
          {
            type: "tool_call",
            id: "c",
            name: "t",
            arguments: '{ "to": "zoe\\u0040example.org", "card": 4111111111111111, "n": 1.0 }',
          },
        ],
      },
      { role: "tool", parts: [{ type: "tool_result", callId: "c", text: `{"${email}":"sent"}` }] },
    ];
    await ask(cell, requestOf("", { messages, tools: [{ name: "t", parameters }] }));
    expect(sent[0]?.tools[0]?.parameters).toEqual(JSON.parse(JSON.stringify(parameters).replace(email, "<EMAIL_1>")));
    expect(sent[0]?.messages).toMatchObject([
      { name: "_PERSON_1_", parts: [{ text: "Write to <EMAIL_1>" }] },
      { parts: [{ arguments: '{ "to": "<EMAIL_1>", "card": "<CARD_1>", "n": 1.0 }' }] },
      { parts: [{ text: '{"<EMAIL_1>":"sent"}' }] },
    ]);
    expect(journal.receipts[0]?.decisions[0]).toMatchObject({
      attempts: [{ redactions: { EMAIL: 1, CARD: 1, PERSON: 1 } }],
    });
  });

  it("hides a workspace's own terms and patterns", async () => {
    const { cell, sent } = relayCell({ redaction: { terms: ["Blue Heron"], patterns: ["zk-[a-z]{4}"] } });
    await ask(cell, "Is blue heron the same as zk-abcd?");
    expect(sent[0]?.messages[0]?.parts).toEqual([{ type: "text", text: "Is <TERM_1> the same as <TERM_2>?" }]);
  });

  it.each(["word ".repeat(1_000_001), "1234 ".repeat(250_001), `${email} `.repeat(50_001)])(
    "refuses more than it can check (%#)",
    async (prompt) => {
      const { cell, sent } = relayCell();
      expect([(await ask(cell, prompt)).code, sent]).toEqual(["too_large", []]);
    },
  );

  it("refuses when the detector throws", async () => {
    const { cell, sent } = relayCell();
    cell.observer.unexpected = () => {};
    cell.guards.detect = () => {
      throw new Error("broken");
    };
    expect([(await ask(cell, "Hi")).code, sent]).toEqual(["internal", []]);
  });

  it("scans a resent history once for each asker", async () => {
    const { cell, sent } = relayCell();
    let scans = 0;
    cell.guards.detect = (each) => (scans++ < 0 ? [] : detect(each));
    const long = `${"We spoke of it. ".repeat(10)}Write to ${email}`;
    await ask(cell, long);
    await ask(cell, long);
    expect([scans, sent[1]]).toEqual([1, sent[0]]);
    await ask(cell, long, "auto", { principal: { id: "p2", user: "ben", workspace: "legal" } });
    expect(scans).toBe(2);
  });

  it("asks an analyzer once the turn is on disk, and refuses if it fails or lies outside the pin", async () => {
    const { cell, sent, journal } = relayCell({ redaction: { analyzer: { provider: "second", language: "pl" } } });
    const seen: unknown[] = [];
    const analyze = async ({ texts, language }: { texts: string[]; language: string }) => {
      seen.push([language, journal.opened.size]);
      if (texts[0] === "down") throw new Fault(notice("internal", "Down."), { final: true });
      return [[{ start: 0, end: 3, type: "PERSON" as const }]];
    };
    cell.guards.analyzers = new Map([["second", { region: "eu", clearance: "internal", analyze }]]);
    await ask(cell, "the end");
    expect((await ask(cell, "down")).code).toBe("internal");
    cell.guards.analyzers = new Map([["second", { region: "us", clearance: "internal", analyze }]]);
    expect((await ask(cell, "abroad")).code).toBe("internal");
    expect(sent.map(({ messages }) => messages[0]?.parts)).toEqual([[{ type: "text", text: "<PERSON_1> end" }]]);
    expect(seen).toEqual([
      ["pl", 1],
      ["pl", 1],
    ]);
  });
});

describe("kinds", () => {
  const card = "4111 1111 1111 1111";

  it("raise a turn's label, which keeps it local", async () => {
    const { cell, sent, journal } = relayCell({}, { kinds: { CARD: { raisesTo: "confidential" } } });
    expect([(await ask(cell, `Charge ${card}`, "frontier")).said, sent]).toEqual(["Local", []]);
    expect(journal.receipts[0]?.labelSources.at(-1)).toEqual({ source: "value", label: "confidential" });
  });

  it("are masked on a local route too, for a reader who is not cleared and did not type them", async () => {
    const { cell } = memoryCell(
      [localEntry("small", scriptedModel([[text("It is 4111 11")], [text("11 1111 1111."), finish]]))],
      {},
      { kinds: { CARD: { visibleFrom: "confidential" } } },
    );
    expect((await ask(cell, "Which?", "auto", { user: "ben" })).said).toBe("It is [CARD].");
    expect((await ask(cell, `Is it ${card}?`, "auto", { user: "ben" })).said).toContain(card);
    expect((await ask(cell, "Which?")).said).toContain(card);
  });
});
