import { createPrivateKey, generateKeyPairSync, hkdfSync } from "node:crypto";
import { link, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { verifyBundle } from "../cells/proof/verify.ts";
import { loadConfig } from "../services/config/load.ts";
import { successorOf } from "../services/keys/log-key-files.ts";
import { derivedKey } from "../services/keys/signing-keys.ts";
import { openStore } from "../services/store/store.ts";
import { people, playedBy } from "./support/assistant.ts";
import { eventually, type TestCell, writeCell } from "./support/cell.ts";
import { emptyFabric, inside } from "./support/fabric.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";
import { type Server, startPostgres, startRedis } from "./support/servers.ts";

const keyFile = (cell: TestCell, name = "log.pem") => join(cell.folder, "data/keys", name);
const trustOf = (cell: TestCell) => inside(cell, async ({ get }) => (await get("trust"))());

describe.each(["SQLite", "PostgreSQL"])("a serving cell on %s", (store) => {
  let cell: TestCell;
  let vendor: FakeVendor;
  let servers: Server[] = [];

  beforeAll(async () => {
    vendor = await startFakeVendor();
    if (store === "PostgreSQL") servers = await Promise.all([startPostgres(), startRedis()]);
    Object.assign(process.env, { DATABASE_URL: servers[0]?.url, REDIS_URL: servers[1]?.url });
    const shared = servers.length > 0 && { store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" } };
    cell = await writeCell({ cell: { ...playedBy(vendor), ...shared } });
  });

  afterAll(async () => {
    await cell.stop();
    await Promise.all([vendor.close(), ...servers.map((server) => server.stop())]);
  });

  it("goes on under a new key, with old and new bundles valid under old and new trust files", async () => {
    const { anna } = await people(cell, "anna");
    await cell.start();
    const chat = await anna.session();
    const bundleOf = (id: string | null) => anna.call("GET", `/v1/receipts/${id}`);
    const { receipt } = await chat.say("Hello");
    const [saved, oldTrust] = [await bundleOf(receipt), await cell.json("/v1/trust")];
    const oldKey = createPrivateKey(await readFile(keyFile(cell))).export({ type: "pkcs8", format: "der" });
    const sameBytes = join(cell.folder, "old.pem");
    await link(keyFile(cell), sameBytes);

    if (servers.length > 0) expect((await cell.run(["key", "rotate"])).stderr).toContain("--shared-keys");
    const { stdout } = await cell.run(["key", "rotate", "--json", ...(servers.length > 0 ? ["--shared-keys"] : [])]);

    const bundles = [saved, await bundleOf(receipt), await bundleOf((await chat.say("Again")).receipt)];
    const newTrust = await cell.json("/v1/trust");
    expect(newTrust.retired).toEqual([JSON.parse(stdout)]);
    for (const trust of [oldTrust, newTrust])
      for (const bundle of bundles) expect(verifyBundle(bundle, trust).index).toBe(bundle.index);
    expect((await readFile(sameBytes)).every((byte) => byte === 0)).toBe(true);
    expect(await derivedKey(await loadConfig(cell.config), "aliases")).toEqual(
      new Uint8Array(hkdfSync("sha256", oldKey, "", "aliases", 32)),
    );
  });
});

it("survives a crash before and after its commit, and lets the retired key sign no larger log", async () => {
  const cell = await writeCell();
  onTestFinished(() => cell.stop());
  const first = await trustOf(cell);
  const retired = await readFile(keyFile(cell), "utf8");
  const next = successorOf(retired);
  await writeFile(keyFile(cell, "log.next.pem"), next);
  expect(await trustOf(cell)).toEqual(first);
  await inside(cell, async ({ get }) => (await get("store")).rotateLog(createPrivateKey(next)));
  const trust = await trustOf(cell);
  expect(await readFile(keyFile(cell), "utf8")).toBe(next);
  expect(await readdir(keyFile(cell, ""))).not.toContain("log.next.pem");

  const copy = await openStore({ file: join(cell.folder, "copy.db"), cell: "eu-1", logKey: createPrivateKey(retired) });
  onTestFinished(() => copy.close());
  await copy.recordAction({ action: "cell.drain", name: "cell" });
  const [leaf] = await copy.listLeaves({ limit: 1 });
  const { bundle } = (await copy.findLeaf(leaf!.id))!;
  expect(verifyBundle(bundle, first).index).toBe(0);
  expect(() => verifyBundle(bundle, trust)).toThrow("had been retired");

  const other = generateKeyPairSync("ed25519").privateKey;
  await copy.rotateLog(other);
  await expect(copy.recordAction({ action: "cell.drain", name: "cell" })).rejects.toThrow("signed with another key");
  const fork = await openStore({ file: join(cell.folder, "copy.db"), cell: "eu-1", logKey: other });
  onTestFinished(() => fork.close());
  const forked = (await fork.findLeaf(leaf!.id))!.bundle;
  expect(() => verifyBundle(forked, trust)).toThrow("another successor");
});

it("in a fabric, reaches the root by succession, enrols again, and names the other cells after an erasure", async () => {
  const fabric = await emptyFabric();
  onTestFinished(() => fabric.stop());
  const cell = await fabric.enroll("eu-1");
  await fabric.apply();
  const other = await fabric.enroll("eu-2");
  await fabric.createKey({ user: "ben", workspace: "legal" });
  await inside(other, async ({ get }) => (await get("fabric"))!.roster.publish());
  await inside(cell, async ({ get }) => {
    const node = (await get("fabric"))!;
    await node.join();
    await eventually(() => node.roster.unrevoked().some((each) => each.cell === "eu-2"));
  });
  await cell.run(["key", "rotate"]);
  const root = JSON.parse(await readFile(join(fabric.root, "trust.json"), "utf8"));
  const { stdout } = await cell.run(["erase", "--user", "ben", "--yes", "--json"]);
  const { receipt, otherCells } = JSON.parse(stdout);
  expect(otherCells).toEqual(["eu-2"]);
  const found = await inside(cell, async ({ get }) => (await get("store")).findLeaf(receipt));
  expect(verifyBundle(found!.bundle, root).certified).toMatchObject({ region: "eu/de" });
  expect(await cell.run(["fabric", "enroll", "--root", fabric.root])).toMatchObject({ status: 0 });
});
