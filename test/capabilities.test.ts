import { expect, it, onTestFinished } from "vitest";
import { version } from "../services/config/version.ts";
import { clientOf, roleKey } from "./support/admin.ts";
import { eventually, legal, writeCell } from "./support/cell.ts";

it("reports what is really on, at start-up and in the admin API", async () => {
  const provider = { kind: "openai", url: "http://127.0.0.1:9/v1" };
  const cell = await writeCell({
    cell: {
      cell: { tier: "full" },
      admin: { listen: "127.0.0.1:0" },
      providers: [
        { ...provider, name: "own", selfHosted: true },
        { ...provider, name: "vendor" },
      ],
      models: [
        { name: "big", provider: "own" },
        { name: "frontier", provider: "vendor" },
      ],
    },
  });
  onTestFinished(() => cell.stop());
  const [key] = await Promise.all([roleKey(cell, "auditor"), cell.start()]);
  const started = JSON.parse(await eventually(() => /^.*"listening".*$/m.exec(cell.logs)?.[0]));
  expect([started.version, Object.keys(started.capabilities)]).toEqual([
    version,
    ["turns", "selfHostedModels", "admin", "console"],
  ]);
  const { stdout } = await cell.run(["admin", "capabilities"]);
  expect(stdout).toMatch(/runs Cloister \d.*vendorModels +off +no workspace's tier is full/s);

  await cell.writePolicy({ workspaces: [{ ...legal, tier: "full" }] });
  await eventually(() => cell.logs.includes("policy reloaded"));
  const auditor = await clientOf(cell, key);
  await expect
    .poll(async () => (await auditor.call("getCapabilities", {})).capabilities, { timeout: 60_000 })
    .toContainEqual(expect.objectContaining({ name: "vendorModels", on: true, detail: "frontier" }));
});
