import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { appendFile, cp, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { checkout, cliPath } from "./support/cell.ts";
import { modelThreads, testModel } from "./support/models.ts";
import { withoutNetwork } from "./support/no-network.ts";

it("runs the tutorial's commands with no network", async () => {
  const page = await readFile(join(checkout, "docs/devices.md"), "utf8");
  const blocks = [...page.matchAll(/```sh\n([^`]*)```/g)].map(([, script]) => script!);
  const cwd = await mkdtemp(join(tmpdir(), "cloister-tutorial-"));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const { said, inside } = await withoutNetwork([process.execPath, "--import", "tsx", "test/support/mission-model.ts"]);
  const at = (path: string) => join(cwd, path);
  const env: NodeJS.ProcessEnv = { ...process.env, CLOISTER_HOME: at("home") };
  const shell = (script: string) =>
    new Promise<string>((resolve, reject) => {
      const cloister = `cloister() { "${process.execPath}" "${cliPath}" "$@" </dev/null; }`;
      const [command, ...args] = [...inside, "bash", "-ec", `${cloister}\n${script}`];
      execFile(command!, args, { cwd, env }, (error, stdout, stderr) =>
        error ? reject(new Error(stdout + stderr)) : resolve(stdout),
      );
    });
  const next = () => shell(blocks.shift()!);
  const configure = async (more: object) =>
    writeFile(at("home/cell.yaml"), stringify({ ...parse(await readFile(at("home/cell.yaml"), "utf8")), ...more }));

  expect(await shell("tail -n +2 /proc/net/route")).toBe("");
  await next();
  const { bundle, publicKeyPem } = await testModel("tiny");
  await cp(bundle.folder, at("usb/tiny"), { recursive: true });
  await writeFile(at("publisher.pub"), publicKeyPem);
  await next();
  await configure({ inference: { threads: modelThreads } });
  await expect(shell("cloister model import usb/tiny --name tiny")).rejects.toThrow(/trust/);
  expect(await next()).toBe("");
  expect(await next()).toContain("Paris");

  await appendFile(at("usb/tiny/notes.txt"), "added later");
  await expect(shell("cloister model import usb/tiny --name other")).rejects.toThrow(/notes\.txt/);
  await rename(at("usb/tiny/model.sig"), at("model.sig"));
  await expect(shell("cloister model import usb/tiny --name other")).rejects.toThrow(/model\.sig|not signed/);

  // The tiny model calls no tool, so a scripted one on the namespace's loopback plays the mission.
  await configure(JSON.parse(said));
  await next();
  expect(existsSync(at("reports/triage.txt"))).toBe(false);
  env.DECISION = JSON.parse(await shell("cloister hitl list --json")).decisions[0].id;
  expect(await next()).toMatch(/Done\..*pump-2 is too hot/s);

  await next();
  expect(await next()).toMatch(
    /device of anna.*Paris.*FAULT.*approval.*was approved.*is written.*Done\..*outcome: completed/s,
  );
  const steps = JSON.parse(await readFile(at("usb/journal.json"), "utf8")).entries;
  const [receipt] = JSON.parse(steps.find(({ kind }: { kind: string }) => kind === "outcome").words).says.receipts;
  await shell(`cloister receipt ${receipt} > usb/receipt.json`);
  expect(await shell("cloister verify usb/receipt.json --trust root/trust.json")).toContain("The root certifies");

  await next();
  await next();
  expect(blocks).toEqual([]);
  await expect(shell("cloister chat hello")).rejects.toThrow("has been revoked");
}, 400_000);
