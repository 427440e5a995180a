import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { Kvm } from "@nats-io/kv";
import { connect } from "@nats-io/transport-node";
import { afterAll, afterEach, beforeAll, expect, it } from "vitest";
import { cloister, eventually, legal, type TestCell } from "./support/cell.ts";
import { emptyFabric, inside, startFabric, type TestFabric } from "./support/fabric.ts";
import { type FakeVendor, type Json, startFakeVendor } from "./support/fake-vendor.ts";
import { freePort, type Server, startNats } from "./support/servers.ts";

let vendor: FakeVendor;
let fabric: TestFabric;
const servers: Server[] = [];

beforeAll(async () => {
  vendor = await startFakeVendor();
});
afterAll(() => vendor.close());
afterEach(async () => {
  await fabric.stop();
  await Promise.all(servers.splice(0).map((server) => server.stop()));
});

const hosting = (more: object = {}) => ({
  cell: {
    providers: [{ name: "own", kind: "openai", url: vendor.url, selfHosted: true }],
    models: [{ name: "small", provider: "own" }],
    ...more,
  },
});

const open = { workspaces: [{ ...legal, ingress: "any" }] };

async function ask(cell: TestCell) {
  const response = await cell.post("/v1/chat/completions", {
    model: "auto",
    messages: [{ role: "user", content: "Hi" }],
  });
  return ((await response.json()) as Json).error?.code ?? response.headers.get("x-cloister-cell");
}

it("enrols by command and by files, and follows what the root signs and revokes", async () => {
  fabric = await emptyFabric();
  const root = ["--root", join(fabric.root, "offline")];
  const [eu, us] = [await fabric.write("eu-1", hosting()), await fabric.write("us-1")];
  const carried = async (name: string, { stdout }: { stdout: string }) => {
    await writeFile(join(fabric.root, name), `\ufeff${stdout.replaceAll("\n", "\r\n")}`);
    return join(fabric.root, name);
  };
  expect(await eu.run(["serve"])).toMatchObject({ status: 2, stderr: expect.stringContaining("is not enrolled") });
  expect((await cloister(["fabric", "init", ...root])).status).toBe(0);
  expect((await cloister(["fabric", "init", ...root])).status).toBe(1);
  expect((await us.run(["fabric", "enroll", ...root])).status).toBe(0);
  const request = await carried("request.json", await eu.run(["fabric", "request"]));
  const certificate = await carried(
    "certificate.json",
    await cloister(["fabric", "enroll", ...root, "--request", request, "--yes"]),
  );
  expect((await us.run(["fabric", "accept", certificate])).status).toBe(2);
  expect((await eu.run(["fabric", "accept", certificate])).status).toBe(0);

  const first = await carried("first.json", await cloister(["fabric", "sign", await fabric.writePolicy(), ...root]));
  expect((await us.run(["fabric", "apply", first])).stdout).toContain("version 1 of the policy");
  eu.key = us.key = await us.createKey("anna");
  const ofEu = await eu.createKey("ben");
  await Promise.all([eu.start(), us.start()]);
  await eventually(async () => (await ask(us)) === "wrong_cell");
  const connection = await connect({ servers: fabric.nats.url });
  const bucket = await new Kvm(connection).open((await new Kvm(connection).list().next())[0]!.bucket);
  const old = (await bucket.get("policy"))!.value;
  expect((await eu.run(["fabric", "apply", await fabric.writePolicy(open), ...root])).stdout).toContain("version 2");
  await eventually(async () => (await ask(us)) === "eu-1");

  await bucket.put("policy", old).finally(() => connection.close());
  await eventually(() => us.logs.includes('"rolled_back"'));
  expect(await us.run(["fabric", "apply", first])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("never goes back"),
  });
  expect([await ask(us), (await us.get("/v1/usage", ofEu)).status]).toEqual(["eu-1", 200]);

  expect((await us.run(["fabric", "revoke", "eu-1", ...root])).status).toBe(0);
  await eventually(() => us.logs.includes('"reason":"revoked"'));
  await eventually(async () => (await us.get("/v1/usage", ofEu)).status === 401);
  expect([await ask(us), await ask(eu), (await eu.get("/readyz")).status]).toEqual([
    "residency_unsatisfiable",
    "residency_unsatisfiable",
    503,
  ]);
  expect((await cloister(["fabric", "enroll", ...root, "--request", request, "--yes"])).stderr).toContain(
    "have been revoked",
  );
  const leaves = await inside(us, async ({ get }) => (await get("store")).listLeaves({ limit: 100 }));
  expect(leaves.map(({ kind }) => kind)).toEqual(
    expect.arrayContaining(["policy.apply", "policy.load", "revocations.apply"]),
  );

  await writeFile(us.config, (await readFile(us.config, "utf8")).replace("region: us", "region: eu"));
  await us.signal("SIGTERM");
  expect(await us.run(["serve"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("the root certified us"),
  });
});

it("rejoins after NATS has refused it many times and lost its storage, and revokes for good meanwhile", async () => {
  fabric = await startFabric({ "eu-1": hosting(), "us-1": {} }, open);
  const [eu, us] = fabric.all as [TestCell, TestCell];
  const doomed = await fabric.createKey({ user: "ben", workspace: "legal" }, eu);
  await eventually(async () => (await us.get("/v1/usage", doomed)).ok);
  await fabric.nats.kill();
  let attempts = 0;
  const refusing = createServer((socket) => void (++attempts && socket.destroy())).listen(
    fabric.nats.port,
    "127.0.0.1",
  );
  expect([await ask(eu), await ask(us)]).toEqual(["eu-1", "residency_unsatisfiable"]);
  expect(await us.run(["key", "revoke", doomed])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("on this cell only"),
  });
  await eventually(() => attempts > 2 * 11);
  await once(refusing.close(), "close");
  await rm(join(fabric.nats.folder, "data"), { recursive: true });
  await fabric.nats.start();
  await eventually(async () => (await ask(us)) === "eu-1");
  await eventually(async () => (await eu.get("/v1/usage", doomed)).status === 401);

  // The revocation outlives the cell that made it, and that cell's own keys do not outlive its certificate.
  const ofUs = await fabric.createKey({ user: "ben", workspace: "legal" }, us);
  await us.signal("SIGTERM");
  const unpublished = await inside(us, async ({ get }) =>
    (await get("keys")).create({ user: "ben", workspace: "legal" }),
  );
  expect((await eu.run(["fabric", "revoke", "us-1", "--root", fabric.root])).status).toBe(0);
  const late = await fabric.enroll("eu-2");
  late.key = eu.key;
  await late.start();
  await eventually(async () => (await ask(late)) === "eu-1");
  await eventually(async () => (await late.get("/v1/usage", doomed)).status === 401);
  expect((await us.run(["fabric", "enroll", "--root", fabric.root])).status).toBe(0);
  await us.start();
  for (const key of [ofUs, unpublished]) await eventually(async () => (await us.get("/v1/usage", key)).status === 401);
  expect((await eu.get("/v1/usage", unpublished)).status).toBe(401);
});

it("works through a cluster that wants a password and a client certificate, and through a leaf node", async () => {
  const scratch = await startNats("");
  servers.push(scratch);
  const [cert, key] = [join(scratch.folder, "cert.pem"), join(scratch.folder, "key.pem")];
  const subject = ["-subj", "/CN=nats", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"];
  execFileSync(
    "openssl",
    [
      "req",
      "-x509",
      "-newkey",
      "ec",
      "-pkeyopt",
      "ec_paramgen_curve:P-256",
      "-nodes",
      "-out",
      cert,
      "-keyout",
      key,
      ...subject,
    ],
    { stdio: "ignore" },
  );
  const [routes, leafPort] = [[await freePort(), await freePort(), await freePort()], await freePort()];
  const hub = await Promise.all(
    routes.map((port, at) =>
      startNats(`server_name: hub${at}
        jetstream { store_dir: data, domain: hub }
        authorization { user: cell, password: hunter2 }
        tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${cert}", verify: true }
        cluster { name: hub, listen: "127.0.0.1:${port}", routes: [${routes.map((each) => `"nats://127.0.0.1:${each}"`)}] }
        ${at === 1 ? `leafnodes { listen: "127.0.0.1:${leafPort}" }` : ""}`),
    ),
  );
  const leaf = await startNats(`leafnodes { remotes: [{ url: "nats://cell:hunter2@127.0.0.1:${leafPort}" }] }`);
  servers.push(...hub);
  fabric = await emptyFabric(leaf);
  const secured = {
    nats: hub.map(({ url }) => url),
    userEnv: "NATS_USER",
    passwordEnv: "NATS_PASSWORD",
    tls: { ca: cert, cert, key },
  };
  const eu = await fabric.enroll("eu-1", {
    ...hosting({ fabric: secured }),
    env: { NATS_USER: "cell", NATS_PASSWORD: "hunter2" },
  });
  const us = await fabric.enroll("us-1", { cell: { fabric: { domain: "hub" } } });
  const policy = await fabric.writePolicy(open);
  const wrong = await cloister(["fabric", "apply", policy, "--root", fabric.root, "--config", eu.config], {
    env: { NATS_USER: "cell", NATS_PASSWORD: "no" },
  });
  expect(wrong).toMatchObject({ status: 1, stderr: expect.stringMatching(/authorization/i) });
  await eventually(async () => (await eu.run(["fabric", "apply", policy, "--root", fabric.root])).status === 0);
  await Promise.all([eu.start(), us.start()]);
  eu.key = us.key = await eventually(() => fabric.createKey({ user: "anna", workspace: "legal" }, us).catch(() => ""));
  await eventually(async () => (await ask(us)) === "eu-1");

  await hub[0]!.kill();
  eu.key = us.key = await eventually(() => fabric.createKey({ user: "ben", workspace: "legal" }, us).catch(() => ""));
  await eventually(async () => (await ask(us)) === "eu-1");
});
