import { cp, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, it } from "vitest";
import type { Composition } from "../services/compose.ts";
import { requireReadable } from "../services/fabric/readers.ts";
import { openPostgres } from "../services/store/postgres.ts";
import { playedBy } from "./support/assistant.ts";
import { checkout, eventually, legal, type TestCell } from "./support/cell.ts";
import { emptyFabric, serveInside, type TestFabric } from "./support/fabric.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";
import { type Server, startPostgres, startRedis } from "./support/servers.ts";

const addColumn = 'db=>db.schema.alterTable("usage").addColumn("novelty","text").execute()';

/** What the next version adds: a column, a heartbeat's field, a request's field and a policy's key. */
const novelties: [RegExp, string][] = [
  [/("001-cell":[^}]*?),?\s*\}/, `$1,"999-next-additive":${addColumn}}`],
  [
    /(toBinary\w*\(\s*HeartbeatSchema\w*,)\s*(heartbeat\w*)/,
    "$1{...$2,$$unknown:[{no:99,wireType:0,data:Uint8Array.of(1)}]}",
  ],
  [/chatRequestSchema\w*\s*=\s*(\w+)\.\s*object\(\s*\{/, "$&novelty:$1.boolean().optional(),"],
  [/formerHomes:\s*\w+\s*\.\s*array\((idSchema\w*)/, "novelty:$1.optional(),$&"],
];

async function nextBuild(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "cloister-next-"));
  await cp(join(checkout, "dist"), join(folder, "dist"), {
    recursive: true,
    filter: (path) => !/\.(map|ts)$|dist[\\/]console$/.test(path),
  });
  for (const name of ["node_modules", "assets"]) await symlink(join(checkout, name), join(folder, name));
  const manifest = JSON.parse(await readFile(join(checkout, "package.json"), "utf8"));
  await writeFile(join(folder, "package.json"), JSON.stringify({ ...manifest, version: "99.0.0" }));
  const missing = new Set(novelties);
  for (const name of (await readdir(join(folder, "dist"), { recursive: true })).filter((each) =>
    each.endsWith(".js"),
  )) {
    const file = join(folder, "dist", name);
    const text = await readFile(file, "latin1");
    const found = novelties.filter(([pattern]) => pattern.test(text));
    for (const novelty of found) missing.delete(novelty);
    if (found.length > 0)
      await writeFile(
        file,
        found.reduce((sofar, [from, to]) => sofar.replace(from, to), text),
        "latin1",
      );
  }
  expect([...missing]).toEqual([]);
  return folder;
}

const policy = { workspaces: [{ ...legal, ingress: "any" }] };

let fabric: TestFabric<"eu-1" | "eu-1b" | "us-1">;
let servers: Server[];
let vendor: FakeVendor;
let next: string;
let door: TestCell;
let doorParts: Composition;
let replicas: [TestCell, TestCell];

beforeAll(async () => {
  [next, vendor, fabric, ...servers] = await Promise.all([
    nextBuild(),
    startFakeVendor(),
    emptyFabric(),
    startPostgres(),
    startRedis(),
  ]);
  Object.assign(process.env, { DATABASE_URL: servers[0]!.url, REDIS_URL: servers[1]!.url });
  const cell = {
    ...playedBy(vendor),
    cell: { id: "eu-1" },
    store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" },
  };
  door = await fabric.enroll("us-1");
  // A turn for the second's own model must go to it.
  const models = [...cell.models, { name: "rare", provider: "own" }];
  replicas = [await fabric.enroll("eu-1", { cell }), await fabric.write("eu-1b", { cell: { ...cell, models } })];
  await cp(join(replicas[0].folder, "data/keys"), join(replicas[1].folder, "data/keys"), { recursive: true });
  await fabric.apply(policy);
  const key = await fabric.createKey({ user: "anna", workspace: "legal" });
  for (const each of fabric.all) each.key = key;
  await Promise.all(replicas.map((each) => each.start()));
  doorParts = await serveInside(door);
});

afterAll(async () => {
  await doorParts.close();
  await fabric.stop();
  await Promise.all([vendor.close(), rm(next, { recursive: true }), ...servers.map((server) => server.stop())]);
});

async function turn(through: TestCell, more: object = {}) {
  const messages = [{ role: "user", content: "Hello" }];
  const response = await through.post("/v1/chat/completions", { model: "small", messages, ...more });
  const text = await response.text();
  return response.status === 200 && !text.includes('"error"') ? "ok" : `${response.status} ${text}`;
}

it("upgrades replicas one by one under load, with no failed turn", async () => {
  const node = (await doorParts.get("fabric"))!;
  const serving = () => node.members.all().filter(({ draining }) => !draining);
  const upgrade = async (replica: TestCell, count: number) => {
    expect(await replica.signal("SIGTERM")).toBe(0);
    replica.program = join(next, "dist/services/cli/main.js");
    await replica.start();
    await eventually(() => serving().filter(({ version }) => version === "99.0.0").length === count);
  };
  await eventually(() => serving().length === 2);
  vendor.reply = () => ({ text: "Hello to you too.", chunkMs: 150 });
  const outcomes: string[] = [];
  let loaded = true;
  const load = [1, 2, 3].map(async () => {
    for (; loaded; await sleep(100)) outcomes.push(await turn(door, { stream: true }));
  });
  const underLoad = () => {
    const wanted = outcomes.length + 3;
    return eventually(() => outcomes.length >= wanted);
  };
  const [first, second] = replicas;
  const newKey = { organizations: [{ id: "acme" }], workspaces: [{ ...legal, ingress: "any", novelty: "yes" }] };
  const applyNewKey = async () => {
    await writeFile(join(fabric.root, "next.yaml"), JSON.stringify(newKey));
    const command = ["fabric", "apply", join(fabric.root, "next.yaml"), "--root", fabric.root];
    return (await first.run(command)).stderr;
  };
  try {
    await underLoad();
    await upgrade(first, 1);
    await underLoad();
    await eventually(async () => (await turn(first, { model: "rare" })) === "ok");
    // The older replica would pass over the new field, and so is not given the turn.
    expect(await turn(first, { model: "rare", novelty: true })).toMatch(/^503 .*does not understand/);
    expect(await applyNewKey()).toContain("cannot read this policy");
    await upgrade(second, 2);
    await underLoad();
    await eventually(async () => (await turn(first, { model: "rare", novelty: true })) === "ok");
  } finally {
    loaded = false;
    await Promise.all(load);
  }
  expect(new Set(outcomes)).toEqual(new Set(["ok"]));
  await requireReadable(node.peers, node.policy.document);
  await expect(openPostgres({ url: servers[0]!.url, variable: "" })).rejects.toThrow("a newer Cloister");
});
