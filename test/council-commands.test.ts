import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, it } from "vitest";
import { verifyBundle } from "../cells/proof/verify.ts";
import { clientOf, lastAction, roleKey } from "./support/admin.ts";
import { cliPath, eventually, type TestCell, writeCell } from "./support/cell.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";

let cell: TestCell;
let host: FakeVendor;

const council = (args: string[], input = "") => cell.run(["council", ...args], input);
const solo = "roles: { author: {} }\nsteps:\n  - { id: draft, roles: author }\n";

async function saved(name: string, content: string) {
  await writeFile(join(cell.folder, name), content);
  return join(cell.folder, name);
}

beforeAll(async () => {
  host = await startFakeVendor();
  const providers = [{ name: "vllm", kind: "openai", url: host.url, selfHosted: true }];
  const models = [{ name: "big", provider: "vllm" }];
  cell = await writeCell({ cell: { providers, models, admin: { listen: "127.0.0.1:0" } } });
});

afterAll(() => Promise.all([cell.stop(), host.close()]));

it("runs a council with no cell serving, and lets no escape sequence through", async () => {
  host.reply = () => ({ text: "Blue\u001b[2J.\nverdict: disagree" });
  const bundle = join(cell.folder, "bundle.json");
  const { status, stdout, stderr } = await council(["run", "peer-review", "--bundle", bundle], "Name a colour.\r\n");
  expect([status, stdout], stderr).toEqual([0, expect.stringMatching(/^Blue\[2J[\s\S]*Dissent from reviewer-1/)]);
  expect(stderr).toContain("draft: author-1 on vllm is valid.");
  expect(stdout + stderr).not.toContain("\u001b");
  [cell.key] = await Promise.all([cell.createKey("anna"), cell.start()]);
  const { statement } = verifyBundle(JSON.parse(await readFile(bundle, "utf8")), await cell.json("/v1/trust"));
  expect(stderr).toContain(`receipt ${statement.predicate.id}`);
});

it("gives a definition's errors by file and line, and says how to answer a checkpoint", async () => {
  const wrong = await saved("wrong.yaml", solo.replace("roles: author", "roles: nobody"));
  for (const { status, stderr } of await Promise.all([council(["define", wrong]), council(["run", wrong, "Go."])]))
    expect([status, stderr]).toEqual([2, expect.stringContaining(`${wrong}:3: steps[0].roles`)]);
  await council(["define", await saved("asking.yaml", `${solo}  - { id: ok, checkpoint: { question: Good? } }`)]);
  const waiting = await council(["run", "asking", "Go.", "--json"]);
  const { id, decision } = JSON.parse(waiting.stdout);
  expect([waiting.status, waiting.stderr]).toEqual([1, expect.stringContaining(`POST /v1/decisions/${decision}`)]);
  await cell.post(`/v1/decisions/${decision}`, { approve: true });
  expect(await council(["show", id, "--follow"])).toMatchObject({ status: 0, stdout: expect.stringContaining("Blue") });
});

it("cancels on Ctrl-C, lists running work first, and lets an operator list and cancel it without its words", async () => {
  host.reply = () => ({ text: "Never.", hangAfter: 0 });
  host.requests.length = 0;
  const id = (await council(["run", "peer-review", "A private matter.", "--detach"])).stdout.trim();
  const child = spawn(process.execPath, [cliPath, "council", "run", "peer-review", "Go.", "--config", cell.config]);
  await eventually(() => host.requests.length === 2);
  child.kill("SIGINT");
  expect(await Promise.all([text(child.stderr), once(child, "exit")])).toEqual([
    expect.stringContaining("cancelled"),
    [1, null],
  ]);
  const [own, all, key] = await Promise.all([
    council(["list", "--json"]),
    cell.run(["admin", "council", "list", "--unfinished", "--json"]),
    roleKey(cell, "auditor"),
  ]);
  expect(JSON.parse(own.stdout).runs.slice(0, 2)).toMatchObject([{ id }, { status: "cancelled" }]);
  expect(JSON.parse(all.stdout).runs).toMatchObject([{ id, user: "anna", workspace: "legal", runningCalls: 1 }]);
  expect(all.stdout).not.toContain("private");
  expect((await cell.run(["admin", "council", "cancel", id])).stdout).toBe(`${id} is cancelled.\n`);
  await eventually(() => host.requests.every(({ aborted }) => aborted));
  const auditor = await clientOf(cell, key);
  expect(await lastAction(auditor, "council.cancel")).toContain(id);
  auditor.close();
});

it("plays from piped input, lets a failing actor pass, keeps no run, and replays", async () => {
  host.reply = ({ raw }) => (raw.includes("the cook") ? { status: 400 } : { text: "room: chapel" });
  const [log, before] = [join(cell.folder, "night.jsonl"), await cell.json("/v1/council-runs")];
  const game = await council(["play", "--seed", "7", "--log", log], "fly\r\nw\n\nGo East\nleave\n");
  expect(game.stdout, game.stderr).toMatch(/The cook has nodded off[\s\S]*cannot do that[\s\S]*You escape with \$0/);
  expect(await cell.json("/v1/council-runs")).toEqual(before);
  const lines = await readFile(log, "utf8");
  expect(JSON.parse(lines.split("\n")[1]!).moves).toEqual({ abbot: "chapel", novice: "chapel", thief: "cellar" });
  const edited = await saved("edited.jsonl", lines.replace("chapel", "belfry"));
  const [same, caught] = await Promise.all([log, edited].map((file) => council(["play", "--replay", file])));
  expect(game.stdout).toContain(/State hash: \w{64}/.exec(same!.stdout)![0]);
  expect(caught).toMatchObject({ status: 1, stderr: expect.stringContaining(`${edited}:2:`) });
});
