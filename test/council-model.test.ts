import { expect, it, onTestFinished } from "vitest";
import { Person } from "./support/assistant.ts";
import { legal } from "./support/cell.ts";
import { run, start, verifiedRun } from "./support/council.ts";
import { startFabric } from "./support/fabric.ts";
import { startFakeVendor } from "./support/fake-vendor.ts";
import { modest } from "./support/models.ts";

it("finishes with real models on two cells and a vendor, and keeps the vendor out of a confidential task", async () => {
  const vendor = await startFakeVendor();
  vendor.reply = () => ({ text: "It is right." });
  process.env.VENDOR_KEY = "k";
  const providers = [
    { name: "vendor", kind: "openai", url: vendor.url, apiKeyEnv: "VENDOR_KEY", region: "eu", clearance: "secret" },
  ];
  const models = { tiny: "tiny" } as const;
  const tiny = { name: "tiny", ...modest };
  const home = {
    models,
    cell: { cell: { tier: "full" }, providers, models: [{ name: "frontier", provider: "vendor" }, tiny] },
  };
  const fabric = await startFabric(
    { "eu-1": home, "eu-2": { models, cell: { models: [tiny] } } },
    { workspaces: [{ ...legal, tier: "full", home: "eu-1" }] },
  );
  onTestFinished(async () => void (await Promise.all([fabric.stop(), vendor.close()])));
  const anna = new Person(fabric.cells["eu-1"], fabric.cells["eu-1"].key);
  const workflow = (author: string) => ({
    classes: { brief: { maxTokens: 12, temperature: 0 } },
    roles: {
      author: { class: "brief", members: author },
      reviewer: { class: "brief", members: ["tiny@eu-2", "frontier@vendor"] },
    },
    steps: [
      { id: "draft", roles: "author" },
      { id: "review", roles: "reviewer", prompt: "Is that right?" },
    ],
    result: "draft",
  });
  const task = "What is the capital of France?";
  expect((await start(anna, workflow("tiny"), { task })).error.message).toContain(
    "ambiguous. Write tiny@eu-1 or tiny@eu-2",
  );

  const open = await run(anna, workflow("tiny@eu-1"), { task });
  expect(open.calls.map(({ lane, status }) => `${lane} ${status}`)).toEqual([
    "eu-1 valid",
    "eu-2 valid",
    "vendor valid",
  ]);
  expect(open.result?.summary).toContain("Paris");
  const closed = await run(anna, workflow("tiny@eu-1"), { task: `CONFIDENTIAL\n${task}` });
  expect([closed.status, closed.calls.map(({ lane }) => lane), vendor.requests.length]).toEqual([
    "completed",
    ["eu-1", "eu-2"],
    1,
  ]);
  expect(closed.members[2]!.absent).toContain("the turn is confidential");
  for (const { receipt, calls } of [open, closed])
    expect((await verifiedRun(anna, receipt)).earlier).toHaveLength(calls.length);
});
