import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { verify } from "../cells/proof/library.ts";
import { Person, playedBy } from "./support/assistant.ts";
import { cloister, legal, type TestCell, writeCell } from "./support/cell.ts";
import { inside, startFabric, type TestFabric } from "./support/fabric.ts";
import { type FakeVendor, type Json, startFakeVendor } from "./support/fake-vendor.ts";

let fabric: TestFabric<"eu-1">;
let vendor: FakeVendor;
let device: TestCell;

const shape = { sequences: 1, contextTokens: 512 };

const workspaces = [
  legal,
  { ...legal, id: "ws-acme", assistant: { answerTokens: 16 } },
  ...["accept", "answer", "ask"].map((partials) => ({
    ...legal,
    id: partials,
    assistant: { partials, answerTokens: 16 },
  })),
];

const chat = async (prompt: string, workspace: string): Promise<Json> =>
  JSON.parse(
    (await device.run(["chat", prompt, "--relay", "--workspace", workspace, "--json", "--max-tokens", "3"])).stdout,
  );

async function configure(change: object) {
  await writeFile(device.config, stringify({ ...parse(await readFile(device.config, "utf8")), ...change }));
}

beforeAll(async () => {
  vendor = await startFakeVendor();
  vendor.reply = () => ({ text: "From the fabric." });
  fabric = await startFabric({ "eu-1": { cell: playedBy(vendor) } }, { workspaces });
  const own = {
    cell: { id: "lap-1", tier: "full" },
    device: { user: "anna", fabric: fabric.cells["eu-1"].url },
    models: [{ name: "tiny", ...shape }],
  };
  device = await writeCell({ models: { tiny: "tiny" }, cell: own });
  const [request, grant] = [join(device.folder, "request.json"), join(device.folder, "grant.json")];
  await writeFile(request, (await device.run(["device", "request"])).stdout);
  await writeFile(
    grant,
    (await cloister(["fabric", "enroll", "--root", fabric.root, "--request", request, "--yes"])).stdout,
  );
  expect(await device.run(["device", "accept", grant])).toMatchObject({ status: 0 });
});
afterAll(() => Promise.all([fabric.stop(), device.stop(), vendor.close()]));

it("relays a turn that is grounded in the workspace, and keeps a marked one on the device", async () => {
  const key = await fabric.createKey({ user: "anna", workspace: "ws-acme" });
  await new Person(fabric.cells["eu-1"], key).upload("models.txt", "Only approved models may be loaded on a device.");
  const asked = await device.run([
    "chat",
    "which models are loaded on this device?",
    "--relay",
    "--workspace",
    "ws-acme",
    "--audit",
  ]);
  expect(asked).toMatchObject({
    status: 0,
    stdout: "From the fabric.\n",
    stderr: expect.stringContaining("small on eu-1, relayed to the fabric"),
  });
  expect(vendor.requests[0]!.raw).toMatch(/Only approved models.*lap-1/);
  expect((await fabric.cells["eu-1"].run(["device", "heads"])).stdout).toContain("lap-1");

  expect(await chat("CONFIDENTIAL\nSay hello", "ws-acme")).toMatchObject({
    model: "tiny",
    degraded: true,
    unrelayed: expect.stringContaining("confidential"),
  });
  expect(vendor.requests).toHaveLength(1);
  const trust = JSON.parse(await readFile(join(fabric.root, "trust.json"), "utf8"));
  const stories = await inside(device, async ({ get }) => {
    const store = await get("store");
    const leaves = (await store.listLeaves({ after: -1, limit: 50 })).filter(({ statement }) =>
      statement.includes('"uplink"'),
    );
    return Promise.all(leaves.map(async ({ id }) => JSON.stringify(verify((await store.findLeaf(id))!.bundle, trust))));
  });
  expect(stories).toEqual([
    expect.stringContaining("relayed it to its fabric, whose receipt is eu-1."),
    expect.stringContaining("did not relay it"),
  ]);
});

it("has the home cell accept a partial, answer again or ask a person, and never relays a local failure", async () => {
  await configure({
    models: ["tiny", "again"].map((name) => ({ name, bundle: "tiny", ...shape })),
    cascade: ["tiny", "again"].map((model) => ({ model, threshold: 1 })),
  });
  const before = vendor.requests.length;
  const accepted = await chat("Name a colour.", "accept");
  expect([accepted.conducted, accepted.cell, accepted.text.length > 0, vendor.requests.length]).toEqual([
    "accepted",
    "eu-1",
    true,
    before,
  ]);
  // Each command loads every stage, and one is enough to make a partial.
  await configure({ cascade: [{ model: "tiny", threshold: 1 }] });
  expect(await chat("Name a colour.", "answer")).toMatchObject({ conducted: "answered", text: "From the fabric." });
  const { decision } = await chat("Name a colour.", "ask");
  expect(decision).toMatchObject({ kind: "review", arguments: { question: "Name a colour." } });
  const marked = await device.run([
    "hitl",
    "approve",
    decision.id,
    "--answer",
    "SECRET",
    "--relay",
    "--workspace",
    "ask",
  ]);
  expect([marked.status, marked.stderr]).toEqual([1, expect.stringContaining("classification_refused")]);
  expect(
    (await device.run(["hitl", "approve", decision.id, "--answer", "Teal.", "--relay", "--workspace", "ask"])).stdout,
  ).toBe("Teal.\n");

  const failed = await device.run(["chat", "word ".repeat(2000), "--relay", "--workspace", "answer"]);
  expect([failed.status, failed.stderr, vendor.requests.length]).toEqual([
    1,
    expect.stringContaining("context_length_exceeded"),
    before + 1,
  ]);
  await configure({ cascade: [] });
});

it("degrades, and says so, when the fabric stops", async () => {
  await fabric.cells["eu-1"].signal("SIGKILL");
  const asked = await device.run([
    "chat",
    "which models are loaded on this device?",
    "--relay",
    "--workspace",
    "ws-acme",
    "--audit",
  ]);
  expect(asked).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/\w/),
    stderr: expect.stringMatching(/Degraded to local.*tiny on lap-1, local, degraded/s),
  });
});
