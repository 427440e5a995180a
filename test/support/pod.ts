import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "./cell.ts";
import type { Container, Probe, Release, Volume } from "./kubernetes-chart.ts";
import { type Mount, startSandbox } from "./pod-sandbox.ts";

type Files = Record<string, string>;
type Workload = Release["workload"];

/** Stands in for the kubelet: it holds what pods refer to, and runs them as their StatefulSet says. */
export class Kubelet {
  readonly folder = fs.mkdtempSync(join(tmpdir(), "cloister-node-"));
  readonly secrets: Record<string, Files> = {};
  /** From an image to the mounts that it adds to Cloister's. */
  readonly images: Record<string, Mount[]> = {};
  readonly hosts: string[] = [];
  readonly #children: ChildProcess[] = [];

  /** The folder that holds a volume, or a part of one. */
  folderOf(...path: string[]): string {
    const folder = join(this.folder, ...path);
    fs.mkdirSync(folder, { recursive: true });
    return folder;
  }

  /** As the kubelet does: each file is a link through `..data`, which is swapped in one step. */
  project(kind: "configMap" | "secret", name: string, files: Files): void {
    if (kind === "secret") this.secrets[name] = files;
    const folder = this.folderOf(kind, name);
    const version = fs.mkdtempSync(join(folder, "..version-"));
    for (const [file, text] of Object.entries(files)) fs.writeFileSync(join(version, file), text, { mode: 0o440 });
    fs.symlinkSync(version.slice(folder.length + 1), join(folder, "..next"));
    fs.renameSync(join(folder, "..next"), join(folder, "..data"));
    for (const file of Object.keys(files))
      if (!fs.existsSync(join(folder, file))) fs.symlinkSync(`..data/${file}`, join(folder, file));
  }

  apply(release: Release): Release {
    for (const { metadata, data } of release.all("ConfigMap")) this.project("configMap", metadata.name, data);
    this.hosts.push(...release.all("Service").map(({ metadata }) => metadata.name));
    return release;
  }

  adopt(child: ChildProcess): void {
    this.#children.push(child);
  }

  async stop(): Promise<void> {
    for (const child of this.#children) if (child.kill("SIGKILL")) await once(child, "exit");
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

export class Pod {
  logs = "";
  readonly #kubelet: Kubelet;
  readonly #workload: Workload;
  readonly #scratch: string;
  #running: ReturnType<Pod["launch"]> | undefined;

  constructor(kubelet: Kubelet, workload: Workload) {
    this.#kubelet = kubelet;
    this.#workload = workload;
    this.#scratch = fs.mkdtempSync(join(kubelet.folder, "pod-"));
  }

  get #spec() {
    return this.#workload.spec.template.spec;
  }

  get container(): Container {
    return this.#spec.containers[0]!;
  }

  urlOf(portName: string): string {
    return `http://127.0.0.1:${this.container.ports!.find(({ name }) => name === portName)!.containerPort}`;
  }

  /** Throws if one fails. */
  async initialise(): Promise<void> {
    for (const container of this.#spec.initContainers ?? []) {
      this.#running = this.launch(container);
      if ((await this.#running.ended).status !== 0) throw new Error(`${container.name} failed: ${this.logs}`);
    }
  }

  /** Resolves once it lives, which is before it is ready. */
  async start(): Promise<void> {
    await this.initialise();
    this.#running = this.launch(this.container);
    const { startupProbe, livenessProbe } = this.container;
    for (const probe of [startupProbe, livenessProbe]) if (probe) await this.#passes(probe);
  }

  ready(): Promise<unknown> {
    return this.#passes(this.container.readinessProbe);
  }

  /** As `kubectl exec` does. */
  exec(command: string[], input = "") {
    return this.launch({ ...this.container, command, args: [] }, input).ended;
  }

  /** Returns its standard output, and throws if it fails. */
  async cloister(args: string, input = ""): Promise<string> {
    const { status, stdout } = await this.exec(["cloister", ...args.split(" ")], input);
    if (status !== 0) throw new Error(`cloister ${args} failed: ${this.logs}`);
    return stdout.trim();
  }

  /** Returns the exit status. */
  async terminate(): Promise<number | null> {
    const hook = this.container.lifecycle?.preStop.exec.command;
    if (hook && (await this.exec(hook)).status !== 0) throw new Error(`preStop failed: ${this.logs}`);
    this.#running!.child.kill("SIGTERM");
    return (await this.#running!.ended).status;
  }

  launch(container: Container, input = "") {
    if (!container.securityContext.readOnlyRootFilesystem) throw new Error("Only a read-only root can be run.");
    const env: Files = {};
    const expand = (text: string) => text.replace(/\$\((\w+)\)/g, (whole, name) => env[name] ?? whole);
    for (const { name, value, valueFrom } of container.env) {
      const source = valueFrom?.secretKeyRef;
      const found = source ? this.#kubelet.secrets[source.name]?.[source.key] : expand(value!);
      if (found === undefined) throw new Error(`There is no Secret for ${name}.`);
      env[name] = found;
    }
    const volumes = container.volumeMounts.map(({ name, mountPath, readOnly }) => {
      const volume = this.#spec.volumes.find((each) => each.name === name);
      const writable = !(readOnly || volume?.configMap || volume?.secret);
      return { from: volume ? this.#sourceOf(volume) : this.claimOf(name), to: mountPath, writable };
    });
    // Where the pod names none, OpenShift picks ids such as these.
    const { runAsUser: uid = 1_000_660_000, runAsGroup: gid = 0 } = this.#spec.securityContext;
    const child = startSandbox({
      root: fs.mkdtempSync(join(this.#scratch, "root-")),
      mounts: [...(this.#kubelet.images[container.image] ?? []), ...volumes],
      hosts: this.#kubelet.hosts,
      command: [...container.command, ...(container.args ?? [])].map(expand),
      ...{ uid, gid, env },
    });
    this.#kubelet.adopt(child);
    let stdout = "";
    child.stdout.on("data", (text) => (stdout += text));
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (this.logs += text));
    child.stdin.on("error", () => {}).end(input);
    return { child, ended: once(child, "close").then(([status]) => ({ status: status as number | null, stdout })) };
  }

  /** It outlives the pod. */
  claimOf(name: string): string {
    const { metadata, spec } = this.#workload;
    if (!spec.volumeClaimTemplates?.some((each) => each.metadata.name === name)) throw new Error(`No volume ${name}.`);
    return this.#kubelet.folderOf("claim", `${name}-${metadata.name}-0`);
  }

  #sourceOf({ name, configMap, secret, persistentVolumeClaim: claim }: Volume): string {
    const path =
      (configMap && ["configMap", configMap.name]) ??
      (secret && ["secret", secret.secretName]) ??
      (claim && ["claim", claim.claimName]);
    const folder = path ? join(this.#kubelet.folder, ...path) : join(this.#scratch, name);
    if (!path) fs.mkdirSync(folder, { recursive: true });
    return folder;
  }

  #passes({ httpGet: { path, port } }: Probe): Promise<unknown> {
    return eventually(async () => {
      if (this.#running!.child.exitCode !== null) throw new Error(`The container ended: ${this.logs}`);
      const answer = await fetch(this.urlOf(port) + path).catch(() => undefined);
      await answer?.arrayBuffer();
      // Failed requests in quick succession would cost more than the pod's start.
      return answer?.ok || sleep(200, false);
    }).catch((cause) => Promise.reject(new Error(`${path} did not pass: ${this.logs}`, { cause })));
  }
}
