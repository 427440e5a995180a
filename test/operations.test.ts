import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { calling, type Person, partsOf, people, playedBy, resultsIn, stepping } from "./support/assistant.ts";
import { eventually, legal, type TestCell, writeCell } from "./support/cell.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";

describe("the product's operations as tools", () => {
  let cell: TestCell;
  let vendor: FakeVendor;
  let who: Record<"anna" | "ben" | "ben@bare", Person>;

  async function use(by: Person, tool: string, given: object = {}) {
    vendor.reply = stepping(calling(`cloister_${tool}`, given));
    return partsOf(await (await by.session()).say("Look it up."), "tool_result")[0];
  }

  beforeAll(async () => {
    vendor = await startFakeVendor();
    const workspaces = [
      { ...legal, tools: [{ name: "cloister.*" }] },
      { ...legal, id: "bare" },
    ];
    cell = await writeCell({ cell: playedBy(vendor), policy: { workspaces } });
    who = await people(cell, "anna", "ben", "ben@bare");
    await cell.start();
  });

  afterAll(() => Promise.all([cell.stop(), vendor.close()]));

  it("needs a grant", async () => {
    expect(await use(who["ben@bare"], "models")).toMatchObject({ verdict: "NEGATIVE", status: "capability_missing" });
    expect(JSON.parse((await use(who.ben, "models")).text)).toMatchObject([{ name: "small", state: "remote" }]);
  });

  it("answers as the API does, to the asker alone", async () => {
    const usage = await who.ben.call("GET", "/v1/usage");
    expect(JSON.parse((await use(who.ben, "usage")).text)).toEqual(usage);
    expect(await use(who.ben, "usage", { scope: "workspace" })).toMatchObject({ status: "execution_failure" });
    expect(await use(who.anna, "usage", { scope: "workspace", by: "agent" })).toMatchObject({ untrusted: true });

    const why = await who.ben.call("GET", "/v1/why?attach=image");
    expect(why).toMatchObject({ kind: "refused", label: "internal" });
    expect((await use(who.ben, "why", { attach: "image" })).text).toBe(why.explanation.join("\n"));
    expect(await who.ben.call("GET", "/v1/why?label=secret")).toMatchObject({ kind: "refused", label: "secret" });
    expect((await who.ben.call("GET", "/v1/why")).explanation[0]).toContain("small");
    expect((await who.ben.call("GET", "/v1/why?user=anna")).code).toBe("invalid_request");

    const { receipts } = await who.ben.call("GET", "/v1/receipts");
    const { next } = await who.ben.call("GET", "/v1/receipts?limit=1");
    expect((await who.ben.call("GET", `/v1/receipts?before=${next}`)).receipts).toEqual(receipts.slice(1));
    expect(JSON.parse((await use(who.ben, "receipts_list")).text).receipts).toEqual(receipts);
    expect((await who.anna.call("GET", "/v1/receipts")).receipts).toHaveLength(1);
    expect((await use(who.ben, "receipts_show", { id: receipts[0].id })).text).toContain("A call to cloister.why");
    expect(await use(who.anna, "receipts_show", { id: receipts[0].id })).toMatchObject({ status: "execution_failure" });
  });

  const ended = (id: string, status = "completed") =>
    eventually(async () => {
      const run = await who.anna.call("GET", `/v1/council-runs/${id}`);
      if (run.error) throw new Error(run.error.message);
      return run.status === status && run;
    });

  it("starts a council that inherits what the session has read, and binds its result", async () => {
    await who.anna.upload("a.txt", "The walrus budget is 12 million.", "label=confidential");
    const start = stepping(calling("cloister_councils_start", { council: "peer-review", task: "Is 12 enough?" }));
    vendor.reply = (request) => (request.body.tools?.length ? start(request) : { text: "Twelve is quite enough." });
    const chat = await who.anna.session("agent");
    expect((await chat.say("What is the walrus budget?")).status).toBe("waiting");
    const { id } = JSON.parse(partsOf(await chat.decide({ approve: true }), "tool_result")[0].text);
    const { label, calls } = await ended(id);
    expect(label).toBe("confidential");
    const { statement } = await who.anna.call("GET", `/v1/receipts/${calls[0].receipt}`);
    expect(JSON.parse(statement).predicate.taints).toEqual([{ source: "history" }]);

    expect(JSON.parse((await use(who.anna, "councils_list")).text)).toMatchObject([{ id }]);
    expect((await use(who.ben, "councils_show", { id })).status).toBe("execution_failure");
    vendor.reply = stepping(calling("cloister_councils_show", { id }));
    const shown = await (await who.anna.session()).say("Look it up.");
    expect([shown.label, partsOf(shown, "tool_result")[0].text]).toEqual([
      label,
      expect.stringContaining("quite enough"),
    ]);
    await who.anna.call("DELETE", "/v1/documents/a.txt");
    expect(JSON.parse((await use(who.anna, "councils_show", { id })).text)).toMatchObject({ withheld: true });
  });

  it("gives members knowledge and no council of their own, and proposes what a person contributes", async () => {
    const { id: entry, hash } = await who.anna.call("POST", "/v1/knowledge", {
      text: "The harbour fee is 80.",
      label: "internal",
    });
    await who.anna.call("POST", `/v1/knowledge/${entry}/review`, { approve: true, hash });
    const start = stepping(calling("cloister_councils_start", { council: "peer-review", task: "Again" }), {
      text: "It is as it is.",
    });
    vendor.reply = (request) => (request.body.tools?.length ? start(request) : { text: "It is eighty." });
    const yaml = JSON.stringify({
      roles: { clerk: { members: [{ model: "small" }] } },
      steps: [
        { id: "blind", roles: ["clerk"], tools: ["cloister.councils_start"], toolMode: "agent" },
        { id: "read", roles: ["clerk"], documents: true },
        { id: "ask", checkpoint: { kind: "contribute", question: "Who collects it?" } },
      ],
    });
    const from = vendor.requests.length;
    const { id } = await who.anna.call("POST", "/v1/council-runs", { yaml, task: "What is the harbour fee?" });
    const { decision } = await ended(id, "waiting");
    const requests = vendor.requests.slice(from);
    expect(requests.map(({ body }) => JSON.stringify(body).includes("fee is 80"))).toEqual([false, false, true]);
    expect(requests.flatMap(resultsIn).join()).toContain("cannot start a council");
    await who.anna.call("POST", `/v1/decisions/${decision}`, { answer: "The harbour master." });
    await ended(id);
    expect((await who.anna.call("GET", "/v1/knowledge?status=candidate")).entries).toMatchObject([
      { text: "Who collects it?\nThe harbour master.", provenance: "person", author: "anna" },
    ]);
  });
});
