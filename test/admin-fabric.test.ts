import { cp } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { withHomes } from "../cells/fabric/homes.ts";
import { policySchema } from "../cells/policy/schema.ts";
import type { AdminClient } from "../services/cli/admin/client.ts";
import { withRoot } from "../services/fabric/root.ts";
import { idOfKey } from "../services/keys/api-keys.ts";
import { clientOf, first, lastAction, refusalOf, roleKey } from "./support/admin.ts";
import { eventually, legal, writeCell } from "./support/cell.ts";
import { startFabric, type TestFabric } from "./support/fabric.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";
import { user } from "./support/receipts.ts";
import { startPostgres, startRedis } from "./support/servers.ts";

const admin = { listen: "127.0.0.1:0" };
const path = "/v1/chat/completions";

describe("two cells, of which one listens", () => {
  const policyWith = (change: object) => ({ organizations: [{ id: "acme" }], workspaces: [{ ...legal, ...change }] });
  let fabric: TestFabric<"us-1" | "eu.1">;
  let hosted: FakeVendor;
  let operator: AdminClient;
  let by: string;

  beforeAll(async () => {
    hosted = await startFakeVendor();
    const providers = [{ name: "vllm", kind: "openai", url: hosted.url, selfHosted: true }];
    const models = [{ name: "big", provider: "vllm" }];
    fabric = await startFabric({ "us-1": { cell: { admin } }, "eu.1": { cell: { providers, models } } });
    const key = await fabric.createKey({ user: "olga", role: "operator" });
    [operator, by] = [await clientOf(fabric.cells["us-1"], key), idOfKey(key)];
  });

  afterAll(async () => {
    await fabric.stop();
    await hosted.close();
  });

  it("lists both, and drains and resumes the other, whose log records it", async () => {
    expect(await operator.call("listCells", {})).toMatchObject({
      cells: [
        { cell: "us-1", region: "us", policyVersion: 1n },
        { cell: "eu.1", region: "eu/de", models: [{ name: "big" }] },
      ],
      fabric: {
        state: "joined",
        ignored: expect.arrayContaining([expect.objectContaining({ reason: "forged", count: 0n })]),
      },
    });
    await operator.call("drain", { cell: "eu.1" });
    expect(await Promise.all(fabric.all.map(async (cell) => (await cell.get("/readyz")).status))).toEqual([200, 503]);
    expect(await lastAction(operator, "", "eu.1")).toEqual(["cell.drain", "cell/eu.1", by]);
    await operator.call("resume", { cell: "eu.1" });
    expect((await fabric.cells["eu.1"].get("/readyz")).status).toBe(200);
  });

  it("streams and gets the other's receipts, and sums the usage of both", async () => {
    const followed = first(
      operator.stream("streamReceipts", { cell: "eu.1", after: -1n, where: { kind: "completed" } }),
    );
    const id = (await fabric.cells["eu.1"].post(path, user("Hello"))).headers.get("x-cloister-receipt")!;
    expect((await followed).receipt).toMatchObject({ id });
    expect((await operator.call("getReceipt", { id })).bundle).toContain(id);
    const { stdout } = await fabric.cells["us-1"].run(["admin", "usage", "--all-cells", "--by", "cell", "--json"]);
    expect(JSON.parse(stdout)).toMatchObject({
      turns: 1,
      groups: [
        { name: "eu.1", turns: 1 },
        { name: "us-1", turns: 0 },
      ],
      cells: ["us-1", "eu.1"],
    });
  });

  it("makes and revokes a key for both", async () => {
    const { key, warning } = await operator.call("createKey", { user: "ben", workspace: "legal" });
    const statusThere = async () => (await fabric.cells["eu.1"].get("/v1/models", key)).status;
    await eventually(async () => (await statusThere()) === 200);
    expect([warning, (await operator.call("revokeKey", { key })).warning]).toEqual(["", ""]);
    await eventually(async () => (await statusThere()) === 401);
  });

  it("applies only what the root signed, which changes where a turn would run", async () => {
    const placement = async () => {
      const { placement, candidates } = await operator.call("explainRoute", { user: "anna", workspace: "legal" });
      return [placement!.kind, placement!.cell, candidates[0]?.model];
    };
    await eventually(async () => (await placement())[1] === "eu.1");
    expect(await placement()).toEqual(["wrong_cell", "eu.1", undefined]);
    const written = policyWith({ ingress: "any" });
    const { text } = await withRoot(fabric.root, async (root) =>
      root.decree("policy", withHomes(policySchema.parse(written), undefined, await root.certificates()).document),
    );
    for (const policy of [stringify(written), text])
      expect((await operator.call("diffPolicy", { policy })).changes).toMatchObject([
        { path: "workspaces[legal].ingress" },
      ]);
    for (const policy of [text.replace('"any"', '"pinned"'), stringify(policyWith({ home: "us-1" }))])
      expect(await operator.call("validatePolicy", { policy })).toMatchObject({ valid: false });
    expect(await refusalOf(operator.call("applyPolicy", { policy: stringify(written) }))).toBe("forbidden");

    expect(await operator.call("applyPolicy", { policy: text })).toMatchObject({ kind: "policy", version: 2n });
    expect(await lastAction(operator, "policy.apply")).toEqual(["policy.apply", expect.any(String), by]);
    await eventually(async () => (await operator.call("getPolicy", { cell: "eu.1" })).version === 2n);
    expect(await placement()).toEqual(["forward", "eu.1", "big"]);
  });

  it("makes no key while NATS is away, says that the others were not told of a revocation, and still checks its configuration", async () => {
    const cell = fabric.cells["us-1"];
    const { id } = await operator.call("createKey", { role: "auditor" });
    await fabric.nats.kill();
    await eventually(async () => (await operator.call("listCells", {})).fabric!.state === "cut_off");
    await expect(operator.call("createKey", { role: "operator" })).rejects.toThrow("cut off");
    expect((await operator.call("revokeKey", { key: id })).warning).toContain("may still accept it");
    const results = await Promise.all(["check", "show"].map((command) => cell.run(["config", command])));
    expect(results).toMatchObject([{ status: 0 }, { status: 0 }]);
  });
});

it("reaches every replica of a lone cell, and leaves their policy files alone", async () => {
  const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  const setup = {
    cell: { admin, store: { postgresEnv: "DATABASE_URL", redisEnv: "REDIS_URL" } },
    env: { DATABASE_URL: postgres.url, REDIS_URL: redis.url },
  };
  const replicas = [await writeCell(setup), await writeCell(setup)] as const;
  onTestFinished(async () => {
    await Promise.all(replicas.map((replica) => replica.stop()));
    await Promise.all([postgres.stop(), redis.stop()]);
  });
  const key = await roleKey(replicas[0], "operator");
  await cp(join(replicas[0].folder, "data/keys"), join(replicas[1].folder, "data/keys"), { recursive: true });
  await Promise.all(replicas.map((replica) => replica.start()));
  const [one, other] = [await clientOf(replicas[0], key), await clientOf(replicas[1], key)];
  const allAnswer = (status: number) =>
    eventually(async () =>
      (await Promise.all(replicas.map((each) => each.get("/readyz")))).every((each) => each.status === status),
    );

  await eventually(async () => (await one.call("listCells", {})).cells.length === 2);
  await one.call("drain", {});
  await allAnswer(503);
  await other.call("resume", {});
  await allAnswer(200);
  expect(await refusalOf(one.call("applyPolicy", { policy: "workspaces: []" }))).toBe("invalid_request");
});
