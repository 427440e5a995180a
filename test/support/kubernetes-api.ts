import { type ChildProcess, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { request } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { eventually } from "./cell.ts";
import { type Manifest, programOf } from "./kubernetes-chart.ts";
import { sparePort } from "./kubernetes-ports.ts";

export type Answer = { status: number; warning: string; body: string };

/** A real kube-apiserver and its etcd, on loopback. It has no controllers, so nothing is ever scheduled. */
export async function startApiServer() {
  const folder = await mkdtemp(join(tmpdir(), "cloister-kube-"));
  const [port, token, kubeconfig] = [await sparePort(), randomUUID(), join(folder, "kubeconfig")];
  const [server, authority] = [`https://127.0.0.1:${port}`, join(folder, "apiserver.crt")];
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  await writeFile(join(folder, "accounts.pem"), privateKey.export({ type: "sec1", format: "pem" }));
  await writeFile(join(folder, "tokens.csv"), `${token},tester,1,system:masters\n`);
  const settings = {
    clusters: [{ name: "test", cluster: { server, "certificate-authority": authority } }],
    users: [{ name: "test", user: { token } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": "test",
  };
  await writeFile(kubeconfig, JSON.stringify(settings), { mode: 0o600 });

  let said = "";
  const start = (name: "etcd" | "kube-apiserver", flags: string): ChildProcess => {
    const child = spawn(programOf(name), flags.trim().split(/\s+/), {
      cwd: folder,
      env: { GOGC: "400" },
      stdio: ["ignore", "ignore", "pipe"],
    });
    child.stderr.on("data", (more) => (said = (said + more).slice(-4000)));
    return child;
  };
  const [clients, peers] = [`http://127.0.0.1:${await sparePort()}`, `http://127.0.0.1:${await sparePort()}`];
  const children = [
    start(
      "etcd",
      `--data-dir etcd --unsafe-no-fsync --log-level error --heartbeat-interval 20 --election-timeout 100
       --listen-client-urls ${clients} --advertise-client-urls ${clients}
       --listen-peer-urls ${peers} --initial-advertise-peer-urls ${peers} --initial-cluster default=${peers}`,
    ),
    start(
      "kube-apiserver",
      `--etcd-servers ${clients} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port ${port}
       --cert-dir . --token-auth-file tokens.csv --service-account-issuer ${server}
       --service-account-key-file accounts.pem --service-account-signing-key-file accounts.pem
       --service-cluster-ip-range 10.96.0.0/16 --endpoint-reconciler-type none --watch-cache=false
       --enable-priority-and-fairness=false --disable-admission-plugins ServiceAccount`,
    ),
  ];

  async function call(path: string, body?: object): Promise<Answer> {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const asked = request(server + path, { method: body ? "POST" : "GET", headers, ca: await readFile(authority) });
    const [answer] = await once(asked.end(JSON.stringify(body)), "response");
    return { status: answer.statusCode, warning: answer.headers.warning ?? "", body: await text(answer) };
  }

  async function stop(): Promise<void> {
    for (const child of children) if (child.kill("SIGKILL")) await once(child, "exit");
    await rm(folder, { recursive: true, force: true });
  }

  await eventually(async () => {
    if (children.some(({ exitCode }) => exitCode !== null)) throw new Error(`The API server did not start: ${said}`);
    return (await call("/readyz").catch(() => undefined))?.status === 200;
  }).catch((error) => stop().then(() => Promise.reject(error)));

  return {
    kubeconfig,
    call,
    stop,
    /** Has it admit an object, with every field checked, and store nothing. */
    tryOut(object: Pick<Manifest, "apiVersion" | "kind"> & Record<string, unknown>, namespace: string) {
      const group = object.apiVersion === "v1" ? "api" : "apis";
      const plural = `${object.kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s`;
      const query = "dryRun=All&fieldValidation=Strict";
      return call(`/${group}/${object.apiVersion}/namespaces/${namespace}/${plural}?${query}`, object);
    },
  };
}
