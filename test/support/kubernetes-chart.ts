import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, parseAllDocuments } from "yaml";
import { findProgram } from "../../tools/servers.js";
import { checkout } from "./cell.ts";

export const chart = join(checkout, "helm/cloister");
export const examples = readdirSync(join(chart, "examples")).map((file) => file.replace(/\.yaml$/, ""));
export const exampleFile = (name: string) => join(chart, "examples", `${name}.yaml`);
export const exampleValues = (name: string) => parse(readFileSync(exampleFile(name), "utf8"));

export type Values = Record<string, unknown>;
export type Labels = Record<string, string>;
export type Selector = { matchLabels?: Labels };
export type Probe = { httpGet: { path: string; port: string; scheme?: string } };

export type Container = {
  name: string;
  image: string;
  command: string[];
  args?: string[];
  env: { name: string; value?: string; valueFrom?: { secretKeyRef: { name: string; key: string } } }[];
  ports?: { name: string; containerPort: number }[];
  volumeMounts: { name: string; mountPath: string; readOnly?: boolean }[];
  securityContext: { readOnlyRootFilesystem: boolean };
  lifecycle?: { preStop: { exec: { command: string[] } } };
  startupProbe?: Probe;
  livenessProbe?: Probe;
  readinessProbe: Probe;
};

export type Volume = {
  name: string;
  configMap?: { name: string };
  secret?: { secretName: string };
  emptyDir?: object;
  persistentVolumeClaim?: { claimName: string };
};

export type Peer = { podSelector?: Selector; namespaceSelector?: Selector; ipBlock?: { cidr: string } };
export type Rule = { to?: Peer[]; from?: Peer[]; ports?: { port: number; protocol?: string }[] };

type Specs = {
  StatefulSet: {
    volumeClaimTemplates?: { metadata: { name: string } }[];
    template: {
      metadata: { labels: Labels; annotations: Labels };
      spec: {
        securityContext: { runAsUser?: number; runAsGroup?: number };
        terminationGracePeriodSeconds?: number;
        initContainers?: Container[];
        containers: Container[];
        volumes: Volume[];
      };
    };
  };
  NetworkPolicy: { podSelector: Selector; policyTypes: string[]; ingress?: Rule[]; egress?: Rule[] };
  Service: { selector: Labels; ports: { name: string; port: number; targetPort: string }[] };
  ServiceMonitor: { selector: Selector; endpoints: { port: string; path: string }[] };
  ConfigMap: undefined;
};

export type Manifest<Spec = unknown> = {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace: string; labels: Labels };
  spec: Spec;
  data: Record<string, string>;
};

export function programOf(name: "helm" | "kube-apiserver" | "etcd" | "nats-server" | "unshare"): string {
  const path = findProgram(name);
  if (!path) throw new Error(`${name} is not installed. Run \`node tools/servers.js\`.`);
  return path;
}

/** `values` go on standard input, after the files in `args`. It knows of no cluster but the one in `kubeconfig`. */
export function helm(args: string[], values: Values = {}, kubeconfig = "/dev/null") {
  return new Promise<{ status: number; stdout: string; stderr: string }>((resolve) => {
    // A process this brief would spend much of its time collecting garbage.
    const env = { KUBECONFIG: kubeconfig, HOME: `${kubeconfig}.home`, GOGC: "400", GOMAXPROCS: "1" };
    const child = execFile(programOf("helm"), [...args, "-f", "-"], { env }, (error, stdout, stderr) =>
      resolve({ status: error ? Number(error.code ?? -1) : 0, stdout, stderr }),
    );
    child.stdin?.on("error", () => {}).end(JSON.stringify(values));
  });
}

export type Install = { name?: string; example?: string; values?: Values; apis?: string[] };

export async function renderText({ name = "eu-1", example, values, apis = [] }: Install, folder = chart) {
  const more = [...(example ? ["-f", exampleFile(example)] : []), ...apis.flatMap((api) => ["--api-versions", api])];
  const { status, stdout, stderr } = await helm(["template", name, folder, "--namespace", name, ...more], values);
  if (status !== 0) throw new Error(stderr);
  return stdout;
}

/** What one release renders. */
export class Release {
  readonly manifests: Manifest[];

  constructor(text: string) {
    const key = ({ kind, metadata }: Manifest) => `${kind} ${metadata.name}`;
    this.manifests = parseAllDocuments(text, { version: "1.1" })
      .flatMap((document) => {
        if (document.errors[0]) throw document.errors[0];
        return document.toJS() ?? [];
      })
      .sort((one, other) => (key(one) < key(other) ? -1 : 1));
  }

  all<Kind extends string>(kind: Kind) {
    type Spec = Kind extends keyof Specs ? Specs[Kind] : unknown;
    return this.manifests.filter((each) => each.kind === kind) as Manifest<Spec>[];
  }

  /** The cell's, since its name is the shortest. */
  get workload() {
    return this.all("StatefulSet")[0]!;
  }

  get natsWorkload() {
    return this.all("StatefulSet")[1]!;
  }

  get files() {
    return this.all("ConfigMap")[0]!.data;
  }
}

export const render = async (install: Install) => new Release(await renderText(install));
