import { execFile } from "node:child_process";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { calling, playedBy, stepping } from "./support/assistant.ts";
import { legal, type TestCell, writeCell } from "./support/cell.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";
import { minimalInstall } from "./support/minimal-install.ts";

let cell: TestCell;
let vendor: FakeVendor;
let cli: string;

const run = (...args: string[]) =>
  new Promise<{ failed: boolean; stdout: string; stderr: string }>((resolve) =>
    execFile(process.execPath, [cli, ...args, "--config", cell.config], (error, stdout, stderr) =>
      resolve({ failed: error !== null, stdout, stderr }),
    ).stdin?.end(),
  );

beforeAll(async () => {
  vendor = await startFakeVendor();
  cell = await writeCell({
    models: { inside: "small" },
    cell: {
      ...playedBy(vendor),
      device: { folders: [{ name: "out", path: "out", label: "internal", writable: true }] },
    },
    policy: { workspaces: [{ ...legal, tools: [{ name: "device.*" }] }] },
  });
  await mkdir(join(cell.folder, "out"));
  cli = await minimalInstall(join(cell.folder, "install"));
});

afterAll(() => Promise.all([cell.stop(), vendor.close()]));

it("says that the engine is missing, and makes up no answer", async () => {
  const { failed, stdout, stderr } = await run("chat", "Hello", "--model", "inside");
  expect([failed, stdout]).toEqual([true, ""]);
  expect(stderr).toMatch(/node-llama-cpp.*not installed.*model_unavailable/s);
});

it("gates, queues and finishes a mission without the engine", async () => {
  vendor.reply = stepping(calling("device_write", { path: "out/report.md", text: "Fine." }));
  const { decision } = JSON.parse((await run("do", "Report.", "--model", "small", "--hitl", "--json")).stdout);
  expect(await run("hitl", "approve", decision.id)).toMatchObject({ failed: false });
  expect(await readFile(join(cell.folder, "out/report.md"), "utf8")).toBe("Fine.");
});
