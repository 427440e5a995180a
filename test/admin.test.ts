import { execFile } from "node:child_process";
import { chmod, readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { AdminService } from "../proto/cloister/admin/v1/admin_pb.ts";
import type { AdminClient } from "../services/cli/admin/client.ts";
import { idOfKey } from "../services/keys/api-keys.ts";
import { addressOf, clientOf, first, lastAction, refusalOf, roleKey } from "./support/admin.ts";
import { cloister, eventually, legal, members, startCell, type TestCell } from "./support/cell.ts";
import { type FakeVendor, startFakeVendor } from "./support/fake-vendor.ts";
import { user } from "./support/receipts.ts";
import { programPath } from "./support/servers.ts";

let cell: TestCell;
let hosted: FakeVendor;
let address: string;
let operatorKey: string;
let auditorKey: string;
let operator: AdminClient;
let auditor: AdminClient;

const ask = (model: string, more = {}) => cell.post("/v1/chat/completions", user("Count.", { model, ...more }));
const policyWith = (change: object) =>
  stringify({ organizations: [{ id: "acme" }], workspaces: [{ ...legal, ...change }] });
const changing = [
  "drain",
  "resume",
  "applyPolicy",
  "createKey",
  "revokeKey",
  "loadModel",
  "unloadModel",
  "acceptTool",
  "cancelCouncilRun",
  "resetWitness",
];

beforeAll(async () => {
  hosted = await startFakeVendor();
  const providers = [
    {
      name: "vllm",
      kind: "openai",
      url: hosted.url,
      selfHosted: true,
      retries: 0,
      circuit: { failures: 1, openMs: 60_000 },
    },
    { name: "vendor", kind: "openai", url: hosted.url },
  ];
  const models = [
    { name: "big", provider: "vllm" },
    { name: "frontier", provider: "vendor" },
    { name: "tiny", contextTokens: 256, sequences: 1, device: "cpu" },
  ];
  const settings = {
    cell: { id: "eu.1" },
    admin: { listen: "127.0.0.1:0" },
    providers,
    models,
    inference: { threads: 1 },
  };
  cell = await startCell({ models: { tiny: "tiny" }, cell: settings });
  address = await addressOf(cell);
  operatorKey = await roleKey(cell, "operator");
  operator = await clientOf(cell, operatorKey);
  auditorKey = (await operator.call("createKey", { role: "auditor" })).key;
  auditor = await clientOf(cell, auditorKey);
});

afterAll(async () => {
  await cell.stop();
  await hosted.close();
});

async function grpcurl(args: string[], key = auditorKey) {
  const flags = ["-plaintext", ...(key ? ["-H", `authorization: Bearer ${key}`] : [])];
  const line = [...flags, ...args.map((arg) => arg.replace("ADDRESS", address))];
  return promisify(execFile)(programPath("grpcurl"), line).then(
    ({ stdout }) => stdout,
    ({ stderr }) => stderr as string,
  );
}

describe("roles", () => {
  it("refuses every method without a key, with an unknown one and with a member's, and changes to an auditor", async () => {
    const strangers = await Promise.all(
      ["", `${operatorKey.slice(0, -8)}00000000`, cell.key].map((key) => clientOf(cell, key)),
    );
    for (const { localName } of AdminService.methods) {
      const codes = await Promise.all(
        strangers.map((client) => refusalOf(first(client.stream(localName as "drain", {})))),
      );
      expect(codes, localName).toEqual(["unauthenticated", "unauthenticated", "forbidden"]);
      const request = localName === "streamReceipts" ? { after: -1n } : {};
      const asAuditor = await refusalOf(first(auditor.stream(localName as "streamReceipts", request)));
      expect(asAuditor === "forbidden", localName).toBe(changing.includes(localName));
    }
  });

  it("ends a stream when its key is revoked or expires", async () => {
    const [revoked, brief] = await Promise.all(
      [0n, 1n].map((lifetimeSeconds) => operator.call("createKey", { role: "auditor", lifetimeSeconds })),
    );
    const streams = [
      (await clientOf(cell, revoked!.key)).stream("watchCells", {}),
      (await clientOf(cell, brief!.key)).stream("streamReceipts", { where: { kind: "none" } }),
    ];
    await streams[0]!.next();
    const ends = streams.map((stream) => refusalOf(stream.next()));
    await operator.call("revokeKey", { key: revoked!.id });
    expect(await Promise.all(ends)).toEqual(["unauthenticated", "unauthenticated"]);
  });

  it("limits a key's open calls, and frees a place when one ends", async () => {
    const client = await clientOf(cell, (await operator.call("createKey", { role: "auditor" })).key);
    const streams = Array.from({ length: 32 }, () => client.stream("watchCells", {}));
    await Promise.all(streams.map((stream) => stream.next()));
    expect(await refusalOf(client.call("listCells", {}))).toBe("rate_limited");
    await Promise.all(streams.map((stream) => stream.return(undefined)));
    await eventually(async () => (await refusalOf(client.call("listCells", {}))) === undefined);
  });
});

it("drains, waits for the running turn, and resumes", async () => {
  const watch = auditor.stream("watchCells", {});
  expect((await watch.next()).value.cells).toMatchObject([
    { cell: "eu.1", region: "eu/de", clearance: "secret", tier: "sovereign", draining: false, url: cell.url },
  ]);
  const { reply } = hosted;
  const held = new Promise<(spoken: object) => void>((arrived) => {
    hosted.reply = () => new Promise(arrived);
  });
  const running = ask("big");
  const release = await held;
  hosted.reply = reply;
  expect((await operator.call("drain", {})).replicas).toMatchObject([{ state: "working", turns: 1 }]);
  expect(await lastAction(auditor)).toEqual(["cell.drain", "cell/eu.1", idOfKey(operatorKey)]);
  await eventually(async () => (await watch.next()).value.cells[0].draining);
  await watch.return(undefined);
  expect([(await ask("big")).status, (await cell.get("/readyz")).status]).toEqual([503, 503]);
  expect(await grpcurl(["ADDRESS", "grpc.health.v1.Health/Check"])).toContain("NOT_SERVING");

  const drained = operator.call("drain", { waitSeconds: 60 });
  release({ text: "One." });
  expect((await drained).replicas).toMatchObject([{ state: "done", turns: 0 }]);
  expect((await running).status).toBe(200);
  await operator.call("resume", {});
  expect(await lastAction(auditor)).toEqual(["cell.resume", "cell/eu.1", idOfKey(operatorKey)]);
  expect((await ask("big")).status).toBe(200);
  expect(await refusalOf(operator.call("drain", { cell: "elsewhere" }))).toBe("not_found");
});

describe("policy", () => {
  it("gives the policy in force, which differs in nothing from itself, however it is written", async () => {
    const { policy, digest } = await auditor.call("getPolicy", {});
    expect(parse(policy).workspaces[0].id).toBe("legal");
    expect(await auditor.call("validatePolicy", { policy })).toMatchObject({ valid: true, digest });
    const respelt = policyWith({ tier: "Sovereign", members: [{ user: "ben" }, members[0]] });
    expect((await auditor.call("diffPolicy", { policy: `relayUpTo: internal\n${respelt}` })).changes).toEqual([]);
  });

  it("names what would change", async () => {
    const policy = policyWith({
      residency: undefined,
      budget: { tokensPerDay: 5 },
      members: [{ user: "carl" }, { ...members[0], clearance: "internal" }],
    });
    const { changes } = await auditor.call("diffPolicy", { policy });
    expect(changes.map(({ path, before, after }) => `${path} ${before} > ${after}`).sort()).toEqual([
      "workspaces[legal].budget.tokensPerDay  > 5",
      'workspaces[legal].members[anna].clearance "secret" > "internal"',
      'workspaces[legal].members[ben] {"user":"ben","role":"member","clearance":"internal"} > ',
      'workspaces[legal].members[carl]  > {"user":"carl","role":"member","clearance":"internal"}',
      'workspaces[legal].residency ["eu"] > ',
    ]);
  });

  it("refuses a faulty, oversized or outdated change, and leaves the file and the log alone", async () => {
    const before = [await readFile(join(cell.folder, "policy.yaml"), "utf8"), await lastAction(auditor)];
    const policy = policyWith({ teir: "full" });
    expect(await auditor.call("validatePolicy", { policy })).toMatchObject({
      valid: false,
      problems: [expect.stringMatching(/^policy:\d+: workspaces\[0\].teir .* "tier"/)],
    });
    const refused = [
      { policy },
      { policy: policyWith({ models: ["absent"] }) },
      { policy: policyWith({}), ifDigest: "0" },
      { policy: "#".repeat(9 * 2 ** 20) },
    ].map((request) => refusalOf(operator.call("applyPolicy", request)));
    expect(await Promise.all(refused)).toEqual(["invalid_request", "invalid_request", "invalid_request", "too_large"]);
    await expect(operator.call("applyPolicy", { policy: "#".repeat(17 * 2 ** 20) })).rejects.toThrow(
      "RESOURCE_EXHAUSTED",
    );
    expect([await readFile(join(cell.folder, "policy.yaml"), "utf8"), await lastAction(auditor)]).toEqual(before);
  });

  it("applies a policy, which is in force when the call returns", async () => {
    const file = join(cell.folder, "policy.yaml");
    await chmod(file, 0o660);
    const policy = `# Closed.\n${policyWith({ tier: "off" })}`;
    const { digest } = await operator.call("applyPolicy", { policy });
    expect((await ask("big")).status).toBe(403);
    expect([await readFile(file, "utf8"), (await stat(file)).mode & 0o777]).toEqual([policy, 0o660]);
    expect(await lastAction(auditor, "policy.apply")).toEqual(["policy.apply", "policy", idOfKey(operatorKey)]);
    await operator.call("applyPolicy", { policy: policyWith({}), ifDigest: digest });
    expect((await ask("big")).status).toBe(200);
  });
});

it("makes, lists and revokes keys", async () => {
  const { key, id } = await operator.call("createKey", { user: "ben", workspace: "legal", agent: "mail" });
  expect(await lastAction(auditor)).toEqual(["key.create", `key/${id}`, idOfKey(operatorKey)]);
  expect((await cell.get("/v1/models", key)).status).toBe(200);
  await operator.call("revokeKey", { key });
  expect(await lastAction(auditor)).toEqual(["key.revoke", `key/${id}`, idOfKey(operatorKey)]);
  expect((await cell.get("/v1/models", key)).status).toBe(401);

  const page = await auditor.call("listKeys", { limit: 2 });
  const rest = await auditor.call("listKeys", { after: page.keys[1]!.id });
  expect([page.more, rest.more, [...page.keys, ...rest.keys]]).toEqual([
    true,
    false,
    (await auditor.call("listKeys", {})).keys,
  ]);
  expect(rest.keys.at(-1)).toMatchObject({ id, user: "ben", agent: "mail", state: "revoked" });
  await expect(operator.call("createKey", { user: "bem", workspace: "legal" })).rejects.toThrow("The nearest is ben");
  for (const request of [
    {},
    { role: "root" },
    { role: "auditor", workspace: "legal" },
    { role: "auditor", lifetimeSeconds: -1n },
  ])
    expect(await refusalOf(operator.call("createKey", request))).toBe("invalid_request");
  expect(await refusalOf(operator.call("revokeKey", { key: "0".repeat(12) }))).toBe("not_found");
});

it("loads a model, and unloads it after its running turn", async () => {
  const states = async () => (await auditor.call("listModels", {})).models.map(({ state }) => state);
  expect(await states()).toEqual(["remote", "disabled", "unloaded"]);
  await operator.call("loadModel", { model: "tiny" });
  expect([(await states())[2], await lastAction(auditor)]).toEqual([
    "loaded",
    ["model.load", "model/tiny", idOfKey(operatorKey)],
  ]);

  const answer = await ask("tiny", { stream: true, max_tokens: 24, temperature: 0 });
  expect((await operator.call("unloadModel", { model: "tiny" })).replicas).toMatchObject([{ state: "done" }]);
  expect(await answer.text()).toMatch(/"finish_reason":"(stop|length)"/);
  expect((await states())[2]).toBe("unloaded");
  expect(await lastAction(auditor, "model.unload")).toEqual(["model.unload", "model/tiny", idOfKey(operatorKey)]);
  for (const model of ["big", "absent"])
    expect(await refusalOf(operator.call("loadModel", { model }))).toBe("model_not_found");
});

it("counts usage by any dimension", async () => {
  const { total, groups, cells } = await auditor.call("getUsage", { by: "model", allCells: true });
  expect(groups.map(({ name }) => name).sort()).toEqual(["big", "tiny"]);
  expect([Number(total!.outputTokens), cells]).toEqual([(await cell.json("/v1/usage")).outputTokens, ["eu.1"]]);
  expect((await auditor.call("getUsage", { by: "cell", where: { model: "tiny" } })).groups).toMatchObject([
    { name: "eu.1", turns: 1n },
  ]);
  expect((await auditor.call("getUsage", { where: { user: "ben" } })).total).toMatchObject({ turns: 0n });
  for (const request of [{ by: "colour" }, { from: "today" }])
    expect(await refusalOf(auditor.call("getUsage", request))).toBe("invalid_request");
});

it("explains a route as `cloister why` does", async () => {
  const { stdout } = await cell.run(["why", "--user", "anna", "--workspace", "legal", "--model", "frontier", "--json"]);
  const { kind, explanation, passedOver } = JSON.parse(stdout);
  expect(await auditor.call("explainRoute", { user: "anna", workspace: "legal", model: "frontier" })).toMatchObject({
    kind,
    explanation,
    passedOver,
    placement: { kind: "here", cell: "eu.1" },
  });
  expect(await auditor.call("explainRoute", { user: "ben", workspace: "legal", label: "secret" })).toMatchObject({
    kind: "refused",
    reason: "above_asker_clearance",
  });
});

describe("receipts", () => {
  it("pages and filters the log", async () => {
    const { receipts: all } = await auditor.call("listReceipts", { after: -1n });
    expect(all.map(({ position }) => Number(position))).toEqual([...all.keys()]);
    expect(await auditor.call("listReceipts", { before: 5n, limit: 2 })).toMatchObject({
      receipts: [all[4], all[3]],
      more: true,
    });
    const { receipts } = await auditor.call("listReceipts", {
      where: { user: "anna", kind: "completed", model: "tiny" },
    });
    expect(receipts).toHaveLength(1);
    const { bundle } = await auditor.call("getReceipt", { id: receipts[0]!.id });
    expect(JSON.parse(bundle)).toEqual(await cell.json(`/v1/receipts/${receipts[0]!.id}`));
    expect(await refusalOf(auditor.call("getReceipt", { id: "eu.1.absent" }))).toBe("not_found");
    expect(await refusalOf(auditor.call("listReceipts", { limit: 1001 }))).toBe("invalid_request");
  });

  it("streams more than a page without a gap, resumes, and follows", async () => {
    await Promise.all(Array.from({ length: 210 }, async () => (await ask("absent")).text()));
    const newest = (await auditor.call("listReceipts", { limit: 1 })).receipts[0]!.position;
    let next = 3n;
    for await (const { receipt } of auditor.stream("streamReceipts", { after: 2n })) {
      expect(receipt!.position).toBe(next);
      if (next++ === newest) break;
    }
    const following = first(auditor.stream("streamReceipts", { after: newest, where: { kind: "completed" } }));
    await ask("absent");
    const id = (await ask("big")).headers.get("x-cloister-receipt");
    expect((await following).receipt).toMatchObject({ id, user: "anna", workspace: "legal", position: newest + 2n });
  });
});

it("shows a provider's circuit", async () => {
  hosted.reply = () => ({ status: 503 });
  await ask("big", { max_tokens: 1 });
  expect((await auditor.call("listProviders", {})).providers).toMatchObject([
    { name: "vllm", circuit: "open", failures: 1 },
    { name: "vendor", circuit: "disabled" },
  ]);
});

it("lets grpcurl list, describe and call by reflection, with a key", async () => {
  const service = AdminService.typeName;
  expect(await grpcurl(["ADDRESS", "list"])).toBe(`${service}\ngrpc.health.v1.Health\n`);
  expect(await grpcurl(["ADDRESS", "describe", service])).toContain("rpc StreamReceipts");
  const page = await grpcurl(["-d", '{"after": 0, "limit": 1}', "ADDRESS", `${service}/ListReceipts`]);
  expect(JSON.parse(page).receipts).toMatchObject([{ position: "1", atMs: expect.any(String) }]);
  expect(await grpcurl(["ADDRESS", `${service}/Drain`])).toMatch(/PermissionDenied.*Use an operator's key/s);
  expect(await grpcurl(["ADDRESS", "list"], "")).toContain("Unauthenticated");
  expect(await grpcurl(["ADDRESS", "list"], cell.key)).toContain("PermissionDenied");
  const health = ["-import-path", "proto", "-proto", "grpc/health/v1/health.proto", "ADDRESS"];
  expect(JSON.parse(await grpcurl([...health, "grpc.health.v1.Health/Check"], ""))).toEqual({ status: "SERVING" });
});

describe("cloister admin", () => {
  const remote = (line: string, key = operatorKey, input = "") =>
    cloister(["admin", ...line.split(" "), "--url", address], { env: { CLOISTER_KEY: key }, input });

  it.each([
    ["cells", /^eu\.1 +\w{8} +eu\/de +secret +sovereign +serving/m],
    ["policy diff -", /^~ workspaces\[legal\]\.tier: "sovereign" -> "full"\n$/],
    ["key create --user ben --workspace legal --days 1", /^clo_\w+\n$/],
    ["model unload tiny", /^eu\.1 .* unloaded$/m],
    ["usage --by user --model tiny --json", /"groups":\[{"name":"anna","inputTokens":\d+,/],
    ["receipts --kind completed --model tiny --from 2020-01-01", /completed +anna in legal, tiny\n$/],
  ])("%s", async (line, printed) => {
    expect(await remote(line, operatorKey, policyWith({ tier: "full" }))).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(printed),
    });
  });

  it("exits with 1 when refused, and with 2 for a faulty policy", async () => {
    const [refused, faulty] = await Promise.all([
      remote("drain", auditorKey),
      remote("policy validate -", auditorKey, "a: 1"),
    ]);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("(forbidden)") });
    expect(faulty).toMatchObject({ status: 2, stderr: expect.stringContaining("unknown key") });
  });

  it("borrows a key with --config, revokes it, and prints a bundle that verifies", async () => {
    const [{ id }] = (await auditor.call("listReceipts", { where: { kind: "cell.drain" } })).receipts as [never];
    const { stdout } = await cell.run(["admin", "receipt", id]);
    expect((await auditor.call("listKeys", {})).keys.at(-1)).toMatchObject({ role: "operator", state: "revoked" });
    const trust = join(cell.folder, "trust.json");
    await writeFile(trust, JSON.stringify(await cell.json("/v1/trust")));
    expect(await cloister(["verify", "-", "--trust", trust], { input: stdout })).toMatchObject({ status: 0 });
  });
});

it("ends its streams when it stops, and says afterwards that it is not running", async () => {
  const watch = auditor.stream("watchCells", {});
  await watch.next();
  const ended = refusalOf(Readable.from(watch).toArray());
  expect([await cell.signal("SIGTERM"), await ended]).toEqual([0, "overloaded"]);
  expect(await cell.run(["admin", "cells"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("is not running"),
  });
  expect(cell.logs).not.toContain("admin call failed");
});
