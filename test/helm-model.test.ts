import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer } from "node:tls";
import { afterEach, beforeEach, expect, it, onTestFinished } from "vitest";
import { textOfGrant } from "../services/fabric/identity.ts";
import { createRoot, requestSchema, withRoot } from "../services/fabric/root.ts";
import { signFolder } from "../services/models/sign.ts";
import { cloister, eventually } from "./support/cell.ts";
import { exampleValues, type Install, type Release, render, type Values } from "./support/kubernetes-chart.ts";
import { admits, clusterDns, hostOf, selects } from "./support/kubernetes-network.ts";
import { sparePort } from "./support/kubernetes-ports.ts";
import { modelThreads, testModel } from "./support/models.ts";
import { Kubelet, Pod } from "./support/pod.ts";
import { startPostgres, startRedis } from "./support/servers.ts";
import { newKeys, toyGguf } from "./support/toy-models.ts";

let kubelet: Kubelet;

beforeEach(() => {
  kubelet = new Kubelet();
});
afterEach(() => kubelet.stop());

const bundleFolder = () => kubelet.folderOf("claim", "model-bundles", "chat");

/** The examples' model, without the search for a GPU and with no more context than a test needs. */
const models = [{ name: "chat", bundle: "chat", device: "cpu", contextTokens: 256, sequences: 1 }];

async function offerRealModel(): Promise<void> {
  const { bundle, publicKeyPem } = await testModel("tiny");
  cpSync(bundle.folder, bundleFolder(), { recursive: true });
  kubelet.project("configMap", "model-signer", { "signer.pub": publicKeyPem });
}

/** For a test in which nothing loads it. */
async function offerToyModel(): Promise<void> {
  const { privateKey, publicKey } = newKeys();
  writeFileSync(join(bundleFolder(), "model.gguf"), toyGguf());
  await signFolder(bundleFolder(), privateKey, {});
  const pem = publicKey.export({ type: "spki", format: "pem" }).toString();
  kubelet.project("configMap", "model-signer", { "signer.pub": pem });
}

function offerKeys(folder: string): void {
  const keys = readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]);
  kubelet.project("secret", "cell-keys", Object.fromEntries(keys));
}

/** Pods share this machine's ports and cores. */
async function sharing(): Promise<Values> {
  const [http, admin, metrics] = await Promise.all([0, 1, 2].map(async () => ({ port: await sparePort() })));
  return { http, admin, metrics, models, preStopSeconds: 0, inference: { threads: modelThreads } };
}

/** Its own authority. The names then resolve in pods. */
function certificateFor(hosts: string[]): { cert: string; key: string } {
  kubelet.hosts.push(...hosts);
  const cwd = kubelet.folderOf("certificate");
  const names = `subjectAltName=${hosts.map((host) => `DNS:${host}`)}`;
  const making = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext ${names}`;
  execFileSync("openssl", `${making} -keyout key -out cert`.split(" "), { cwd, stdio: "pipe" });
  return { cert: readFileSync(join(cwd, "cert"), "utf8"), key: readFileSync(join(cwd, "key"), "utf8") };
}

const deploy = async (install: Install) => kubelet.apply(await render(install));

async function asOperator(...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await cloister(args);
  expect(status, stderr).toBe(0);
  return stdout;
}

function ask(pod: Pod, key: string, more = {}): Promise<Response> {
  const messages = [{ role: "user", content: "What is the capital of France?" }];
  return fetch(`${pod.urlOf("http")}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify({ model: "chat", messages, temperature: 0, max_tokens: 12, ...more }),
  });
}

const annasKey = "key create --user anna --workspace legal";

it("runs the sovereign example: it answers, reloads its policy, drains, and starts again", async () => {
  await offerRealModel();
  const values = { ...(await sharing()), runAs: { user: 1_000_123_456, group: 4321 } };
  const release = await deploy({ example: "sovereign", values });
  const pod = new Pod(kubelet, release.workload);
  await pod.start();
  await pod.ready();

  const survey = `id -u; grep CapEff /proc/self/status
    for folder in / /* /etc/* /configmaps/* /opt/* /opt/cloister/* /var/lib /var/lib/*; do
      if [ -w "$folder" ] && [ "$folder" != /dev ]; then echo "$folder"; fi
    done`;
  const { stdout } = await pod.exec(["/bin/sh", "-c", survey]);
  expect(stdout).toBe(`1000123456\nCapEff:\t${"0".repeat(16)}\n/tmp\n/var/lib/cloister\n`);

  const key = await pod.cloister(annasKey);
  expect(await (await ask(pod, key)).text()).toContain("Paris");
  expect(await (await fetch(`${pod.urlOf("metrics")}/metrics`)).text()).toContain("cloister_turns");

  const { policy } = exampleValues("sovereign");
  policy.workspaces[0].label = "confidential";
  const edited = await deploy({ example: "sovereign", values: { ...values, policy } });
  expect(edited.workload).toEqual(release.workload);
  await eventually(() => pod.logs.includes("policy reloaded"));

  const stream = await ask(pod, key, { stream: true });
  const [status, text] = await Promise.all([pod.terminate(), stream.text()]);
  expect({ status, text }).toEqual({ status: 0, text: expect.stringMatching(/Paris.*\[DONE\]/s) });

  const weights = join(pod.claimOf("data"), "models/chat/model.gguf");
  const { ino } = statSync(weights);
  await new Pod(kubelet, release.workload).initialise();
  expect(statSync(weights).ino).toBe(ino);
});

it("fills the GPU example's volume from an image, mends a damaged copy, and refuses an altered bundle", async () => {
  await offerToyModel();
  const source = kubelet.folderOf("claim", "model-bundles");
  kubelet.images[exampleValues("gpu").bundles.image] = [{ from: source, to: "/bundles" }];
  const pod = new Pod(kubelet, (await deploy({ example: "gpu" })).workload);
  expect(pod.container.image).toMatch(/^registry\.example\.org\/cloister:.*-cuda$/);
  const copy = join(pod.claimOf("data"), "models/chat");
  const damage = (folder: string) => writeFileSync(join(folder, "model.gguf"), "JUNK", { flag: "r+" });
  cpSync(join(source, "chat"), copy, { recursive: true });
  damage(copy);
  await pod.initialise();
  expect(execFileSync("head", ["-c4", join(copy, "model.gguf")], { encoding: "utf8" })).toBe("GGUF");

  for (const folder of [copy, join(source, "chat")]) damage(folder);
  await expect(pod.initialise()).rejects.toThrow("was altered");
});

it("runs the replicated example with a private CA and keys from a Secret, and restores it in maintenance", async () => {
  await offerToyModel();
  const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  onTestFinished(async () => void (await Promise.all([postgres.stop(), redis.stop()])));
  const desk = kubelet.folderOf("desk");
  writeFileSync(join(desk, "cell.yaml"), "cell: { id: eu-1, region: eu/de, clearance: secret }");
  const trust = JSON.parse(await asOperator("trust", "--config", join(desk, "cell.yaml")));
  offerKeys(join(desk, "data/keys"));
  const [tls, port] = [certificateFor(["cache.example.org"]), await sparePort()];
  let secured = "";
  const front = createServer(tls, (socket) => {
    pipeline(socket, connect(redis.port, "127.0.0.1"), socket, () => {});
    socket.on("data", (bytes) => (secured += bytes));
  }).listen(port, "127.0.0.1");
  onTestFinished(() => void front.close());
  kubelet.project("secret", "cell-stores", { postgres: postgres.url, redis: `rediss://cache.example.org:${port}` });
  kubelet.project("configMap", "private-ca", { "ca.crt": tls.cert });

  // Two renderings, since replicas of one would want the same port.
  const replica = async (name: string, more: Values) => {
    const release = await deploy({ name, example: "replicated", values: { ...(await sharing()), ...more } });
    const pod = new Pod(kubelet, release.workload);
    await pod.start();
    await pod.ready();
    return pod;
  };
  const [one, other] = await Promise.all([
    replica("one", { metrics: { enabled: false } }),
    replica("other", { persistence: { enabled: false }, models: [], metrics: { enabled: false } }),
  ]);
  await eventually(() => secured.includes("cloister:eu-1:"));
  const key = await other.cloister(annasKey);
  // A refusal has a receipt too, and loads no model.
  const answer = await ask(one, key, { model: "absent" });
  expect(answer.status).toBe(404);
  const get = (path: string) => fetch(other.urlOf("http") + path, { headers: { authorization: `Bearer ${key}` } });
  expect((await get(`/v1/receipts/${answer.headers.get("x-cloister-receipt")}`)).status).toBe(200);
  expect(await (await get("/v1/trust")).json()).toMatchObject({ logKeys: trust.logKeys });

  await one.cloister("backup /var/lib/cloister/monday.backup");
  expect(await Promise.all([one.terminate(), other.terminate()])).toEqual([0, 0]);
  const stopped = await deploy({ name: "one", example: "replicated", values: { maintenance: true } });
  const idle = new Pod(kubelet, stopped.workload);
  await idle.start();
  await eventually(() => idle.logs.includes("stopped for maintenance"));
  expect(JSON.parse(await idle.cloister("key rotate --json"))).toMatchObject({ from: trust.logKeys[0] });

  const steps = `cd /var/lib/cloister; cloister restore - --yes < monday.backup
    mkdir moved; tar -c --exclude rotation keys | tar -x -C moved; rm -r keys`;
  expect((await idle.exec(["/bin/sh", "-ec", steps])).status, idle.logs).toBe(0);
  await idle.terminate();
  offerKeys(join(idle.claimOf("data"), "moved/keys"));
  await (await replica("one", { metrics: { enabled: false }, models: [] })).cloister("audit verify");
});

it("enrols the fabric example's cells with no root key among them, and forwards a turn through its NATS", async () => {
  await offerRealModel();
  const desk = kubelet.folderOf("desk");
  const [root, regions] = [join(desk, "root"), ["eu", "us", "ap"]];
  // Its lock would block this whole process, so one use waits for the last.
  let lastUse: Promise<unknown> = createRoot(root);
  const hosts = regions.map((region) => `nats-${region}.example.org`);
  const { cert, key } = certificateFor(hosts);
  kubelet.project("secret", "nats-routes", { "tls.crt": cert, "tls.key": key, "ca.crt": cert });
  kubelet.project("secret", "nats", { password: "12ab $x #{,}" });

  const routePorts = await Promise.all(regions.map(sparePort));
  const routes = hosts.map((host, at) => `${host}:${routePorts[at]}`);
  const enrol = async (region: string, at: number) => {
    const cluster = { port: routePorts[at], routes, advertise: routes[at] };
    const nats = { port: await sparePort(), monitorPort: await sparePort(), cluster };
    const values = { ...(await sharing()), nats, metrics: { enabled: false }, ...(region !== "eu" && { models: [] }) };
    const install = { name: `${region}-1`, example: `fabric-${region}`, values };
    let release = await deploy(install);
    const server = new Pod(kubelet, release.natsWorkload);
    await server.start();

    let pod = new Pod(kubelet, release.workload);
    let started = pod.start();
    const asked = eventually(() => /^\{.*(?=\n)/m.exec(pod.logs)?.[0]);
    const request = requestSchema.parse(JSON.parse((await Promise.race([asked, started]))!));
    const granted = lastUse.then(() => withRoot(root, (held) => held.certify(request, 86_400_000)));
    lastUse = granted;
    const certificate = textOfGrant(await granted);
    // An upgrade replaces the pod, unless the pod sees its new ConfigMap first.
    const replaced = region === "us";
    if (replaced) await Promise.all([expect(started).rejects.toThrow("Stopped before"), pod.terminate()]);
    release = await deploy({ ...install, values: { ...values, certificate } });
    if (replaced) {
      pod = new Pod(kubelet, release.workload);
      started = pod.start();
    }
    await Promise.all([started, server.ready()]);
    return { release, pod, server };
  };
  const cells = await Promise.all(regions.map(enrol));
  const [eu, us] = cells.map(({ pod }) => pod) as [Pod, Pod];

  const members = [{ user: "anna", role: "owner" }];
  const legal = { id: "legal", tier: "sovereign", residency: ["eu"], ingress: "any", members };
  writeFileSync(join(desk, "policy.yaml"), JSON.stringify({ workspaces: [legal] }));
  const signed = await asOperator("fabric", "sign", join(desk, "policy.yaml"), "--root", root);
  await eventually(() => cells.some(({ server }) => /new stream leader.*KV_cloister/.test(server.logs)));
  await eventually(() => eu.cloister("fabric apply -", signed).catch(() => ""));
  await Promise.all(cells.map(({ pod }) => pod.ready()));
  const annas = await us.cloister(annasKey);
  const answer = await eventually(async () => {
    const tried = await ask(us, annas);
    return tried.ok ? tried : sleep(200, undefined);
  });
  expect(await answer.text()).toContain("Paris");
  expect(Object.fromEntries(answer.headers)).toMatchObject({
    "x-cloister-cell": "eu-1",
    "x-cloister-forwarded-by": "us-1",
  });

  // Later starts find the certificate installed, and say nothing of it.
  const again = new Pod(kubelet, cells[1]!.release.workload);
  await again.initialise();
  expect(again.logs).toBe("");

  expectOnlyNatsAdmitted(
    cells.map(({ release }) => release),
    routePorts,
  );
}, 300_000);

function expectOnlyNatsAdmitted(releases: Release[], routePorts: number[]): void {
  for (const [at, release] of releases.entries()) {
    const [cell, nats] = [hostOf(release.workload), hostOf(release.natsWorkload)];
    const [, name, port] = /nats:\/\/([\w-]+):(\d+)/.exec(release.files["cell.yaml"]!)!;
    const { spec } = release.all("Service").find(({ metadata }) => metadata.name === name)!;
    expect(selects({ matchLabels: spec.selector }, nats.labels)).toBe(true);
    const listening = release.natsWorkload.spec.template.spec.containers[0]!.ports!;
    const target = spec.ports.find((each) => each.port === Number(port))!.targetPort;
    const client = listening.find((each) => each.name === target)!.containerPort;

    expect(admits(releases, cell, nats, client)).toBe(true);
    expect(admits(releases, { namespace: cell.namespace! }, nats, client)).toBe(false);
    for (const from of [cell, nats]) {
      expect(admits(releases, from, clusterDns, 53, "UDP")).toBe(true);
      for (const out of [53, 443, client, ...routePorts])
        expect(admits(releases, from, { ip: "203.0.113.7" }, out)).toBe(false);
    }
    const otherRegion = { ip: "10.20.0.7" };
    for (const peer of [otherRegion, ...releases.map((each) => hostOf(each.natsWorkload))])
      expect(admits(releases, peer, nats, routePorts[at]!)).toBe(true);
    for (const route of routePorts) expect(admits(releases, nats, otherRegion, route)).toBe(true);
  }
}
