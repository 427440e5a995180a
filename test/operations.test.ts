import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { calling, type Person, partsOf, people, playedBy, stepping } from "./support/assistant.ts";
import { legal, type TestCell, writeCell } from "./support/cell.ts";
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
});
