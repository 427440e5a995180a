import { type ChildProcess, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, open, readdir, rm, truncate } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { cliPath, cloister, eventually } from "./support/cell.ts";
import { startFakeHub } from "./support/fake-hub.ts";
import { testModel } from "./support/models.ts";

const home = await mkdtemp(join(tmpdir(), "cloister-"));
const hub = await startFakeHub();
const env = { CLOISTER_HOME: home, HF_ENDPOINT: hub.url };
let child: ChildProcess | undefined;

afterAll(async () => {
  child?.kill("SIGKILL");
  await hub.close();
  await rm(home, { recursive: true });
});

async function upAndAsk(...args: string[]) {
  const started = spawn(process.execPath, [cliPath, "up", ...args], { env: { ...process.env, ...env } });
  child = started;
  let printed = "";
  for (const stream of [started.stdout, started.stderr]) stream.on("data", (text) => (printed += text));
  const [curl] = await eventually(() =>
    started.exitCode === null ? printed.match(/curl .*'\n/) : Promise.reject(new Error(printed)),
  );
  const answer = JSON.parse(
    execSync(curl.replace('{"model"', '{"max_tokens":8,"model"'), { encoding: "utf8", stdio: "pipe" }),
  );
  started.kill("SIGINT");
  expect(await once(started, "exit")).toEqual([0, null]);
  return answer;
}

it("writes a cell, prints a curl line that works, and starts again with no download", async () => {
  const [chat, embedder] = [(await testModel("tiny")).bundle, (await testModel("embedder")).bundle];
  const first = await upAndAsk(
    "--model",
    chat.weightsPath,
    "--embedder",
    embedder.weightsPath,
    "--listen",
    "127.0.0.1:0",
  );
  expect(first.usage.completion_tokens).toBeGreaterThan(0);
  expect((await upAndAsk()).model).toBe(first.model);
  expect(hub.requests).toEqual([]);
  const shown = JSON.parse((await cloister(["config", "show", "--json"], { env })).stdout);
  expect(shown).toMatchObject({ cell: { tier: "sovereign" }, models: [{ name: first.model }, {}] });
  expect((await cloister(["config", "check"], { env })).status).toBe(0);
  expect(await readdir(join(home, "schemas"))).toEqual(["cell.schema.json", "policy.schema.json"]);
});

it("stops at an altered GGUF, and at a truncated one", async () => {
  const [{ bundle }] = JSON.parse((await cloister(["config", "show", "--json"], { env })).stdout).models;
  const folder = join(home, "data/models", bundle);
  const weights = join(folder, (await readdir(folder)).find((name) => name.endsWith(".gguf"))!);
  const file = await open(weights, "r+");
  await file.write("altered", 50_000_000);
  await file.close();
  expect(await cloister(["up"], { env })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/\.gguf.*altered/),
  });
  await truncate(weights, 1000);
  expect(await cloister(["serve"], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/\.gguf.*truncated/),
  });
});

it.each([
  [["serve", "--nope"]],
  [["key", "create"]],
  [["serve", "--config", "/no/cell.yaml"]],
  [["up", "--listen", "80"]],
])("exits with 2 for %j", async (args) =>
  expect(await cloister(args, { env })).toMatchObject({ status: 2, stdout: "" }),
);
