import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Ajv } from "ajv";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { cellSchema } from "../services/config/cell-schema.ts";
import { parseConfig, parsePolicy } from "../services/config/load.ts";
import { version } from "../services/config/version.ts";
import { cellSettings, valuesSchema } from "../tools/helm/values-schema.ts";
import { cases } from "./support/kubernetes-cases.ts";
import { chart, helm, type Install, Release, render, renderText, type Values } from "./support/kubernetes-chart.ts";
import { readChains, renamed, templates, writtenKeys } from "./support/kubernetes-mutants.ts";
import { admits, clusterDns, hostOf } from "./support/kubernetes-network.ts";

type Case = keyof typeof cases;
type Schema = { type?: string; properties?: Record<string, Schema> };

const names = Object.keys(cases) as Case[];
const valuesOf = (name: Case) => (cases[name] as Install).values ?? {};
const schema = valuesSchema() as Schema;
const defaults = parse(await readFile(join(chart, "values.yaml"), "utf8"));
const rendered = {} as Record<Case, Release>;

const at = (value: unknown, path: string[]) => path.reduce((inner, key) => (inner as Values | undefined)?.[key], value);
const configOf = ({ files }: Release) => parseConfig("/etc/cloister/cell.yaml", files["cell.yaml"]!);
const checksumOf = ({ workload }: Release) => workload.spec.template.metadata.annotations["checksum/config"];

/** Without what changes with Helm's version or ours. */
function textOf({ manifests }: Release): string {
  const whole = (_key: unknown, value: unknown) =>
    typeof value === "string" && value.startsWith("cell:\n") ? parse(value) : value;
  return manifests
    .map((each) =>
      stringify(each, whole, { version: "1.1", sortMapEntries: true, lineWidth: 0, aliasDuplicateObjects: false }),
    )
    .join("---\n")
    .replace(/(?<=checksum\/config: ).*/g, "CHECKSUM")
    .replaceAll(version, "VERSION");
}

beforeAll(async () => {
  for (const name of names) rendered[name] = await render(cases[name]);
});

it("passes helm lint, and has this version", async () => {
  expect(await helm(["lint", "--strict", chart], valuesOf("replicas"))).toMatchObject({ status: 0, stderr: "" });
  expect(parse(await readFile(join(chart, "Chart.yaml"), "utf8"))).toMatchObject({ version, appVersion: version });
});

// helm-cluster.test.ts has the API server check each field of these.
it.each(names)("renders %s as recorded", (name) =>
  expect(textOf(rendered[name])).toMatchFileSnapshot(`vectors/helm/${name}.yaml`),
);

describe("no value is dead", () => {
  /** A section that is copied whole counts as one value. */
  const copied = /^(oidc|store|inference|fabric|(http|admin)\.tls)$/;
  const leavesOf = ({ properties }: Schema, path: string[] = []): string[][] =>
    properties && !copied.test(path.join("."))
      ? Object.entries(properties).flatMap(([key, inner]) => leavesOf(inner, [...path, key]))
      : [path];
  const scalarsOf = (value: unknown): unknown[] =>
    typeof value === "object" ? Object.values(value!).flatMap(scalarsOf) : [value];
  const has = (kind: string) => (release: Release) => release.all(kind).length > 0;
  const containerOf = ({ workload }: Release) => workload.spec.template.spec.containers[0]!;

  /** How to read back a value that is not written as it is. */
  const readers: Record<string, (release: Release) => unknown> = {
    "http.adminKeys": (release) => configOf(release).http.adminKeys,
    certificate: ({ files }) => files["certificate.json"],
    maintenance: (release) => !containerOf(release).command.includes("serve"),
    startupSeconds: (release) => Number(at(containerOf(release), ["startupProbe", "failureThreshold"])) * 2 - 1,
    "persistence.enabled": ({ workload }) => workload.spec.volumeClaimTemplates !== undefined,
    "disruptionBudget.enabled": has("PodDisruptionBudget"),
    "ingress.enabled": has("Ingress"),
    "metrics.enabled": (release) => containerOf(release).env.some(({ name }) => name === "OTEL_METRICS_EXPORTER"),
    "metrics.serviceMonitor.enabled": has("ServiceMonitor"),
    "networkPolicy.enabled": has("NetworkPolicy"),
    "nats.enabled": (release) => release.natsWorkload !== undefined,
  };

  it("brings each value of the schema into what is rendered", () => {
    const leaves = leavesOf(schema).filter(([first]) => first !== "global");
    expect(leaves.length).toBeGreaterThan(90);
    for (const path of leaves) {
      const key = path.join(".");
      const setting = names.filter((name) => ![undefined, at(defaults, path)].includes(at(valuesOf(name), path)));
      expect(setting, `No case in kubernetes-cases.ts sets ${key}`).not.toEqual([]);
      for (const name of setting) {
        const [value, read] = [at(valuesOf(name), path), readers[key]];
        if (read) expect(read(rendered[name]), key).toBe(value);
        else {
          expect(typeof value, `${key} needs a reader`).not.toBe("boolean");
          const text = JSON.stringify(rendered[name].manifests);
          for (const scalar of scalarsOf(value))
            expect(text, key).toContain(JSON.stringify(String(scalar)).slice(1, -1));
        }
      }
    }
  });

  it("offers every key of cell.yaml that suits a pod", () => {
    const keysOf = ({ shape }: { shape: object }) => Object.keys(shape);
    const lacking = (own: string[], offered: string[]) => own.filter((key) => !offered.includes(key));
    const { cell, http, admin } = cellSchema.shape;
    expect(lacking(keysOf(cellSchema), Object.keys(cellSettings))).toEqual(["device"]);
    expect(lacking(keysOf(cell), keysOf(cellSettings.cell))).toEqual(["dataDir"]);
    expect(lacking(keysOf(http.unwrap()), keysOf(cellSettings.http))).toEqual(["listen"]);
    expect(lacking(keysOf(admin.unwrap()), keysOf(cellSettings.admin))).toEqual(["listen"]);
  });

  it.each(names)("brings the cell's settings of %s into its effective configuration", (name) => {
    const config = configOf(rendered[name]);
    const withPort = ({ listen, ...rest }: { listen: string }) => ({ ...rest, port: Number(listen.split(":")[1]) });
    const written = rendered[name].files["policy.yaml"];
    const effective = {
      ...config,
      http: withPort(config.http),
      admin: withPort(config.admin!),
      policy: written ? parsePolicy(config, written) : config.policy,
    };
    const settings = Object.entries(valuesOf(name)).filter(([key]) => key in cellSettings);
    expect(effective).toMatchObject({ cell: { dataDir: "/var/lib/cloister" }, ...Object.fromEntries(settings) });
  });
});

describe("renaming any one key in a template is caught", () => {
  it("if the template writes it, since it shows in what was recorded", async () => {
    const copy = await mkdtemp(join(tmpdir(), "cloister-chart-"));
    onTestFinished(() => rm(copy, { recursive: true }));
    await cp(chart, copy, { recursive: true });
    // Each key gets a suffix of its own, so one rendering stands for every single renaming.
    const sites = Object.entries(templates).flatMap(([file, text]) => writtenKeys(file, text));
    for (const [file, text] of Object.entries(templates)) {
      const ends = sites.flatMap((site, id): [number, string][] => (site.file === file ? [[site.end, `Z${id}Z`]] : []));
      // It writes nothing, and would refuse the renamed variables.
      await writeFile(join(copy, "templates", file), file === "checks.yaml" ? "" : renamed(text, ends));
    }
    let shown = "";
    for (const name of names) {
      const text = await renderText(cases[name], copy);
      expect(textOf(new Release(text.replace(/Z\d+Z/g, "")))).toBe(textOf(rendered[name]));
      shown += text;
    }
    expect(sites.length).toBeGreaterThan(400);
    expect(sites.filter(({ name }, id) => !shown.includes(`${name}Z${id}Z`))).toEqual([]);
  });

  it("if the template reads it, since the schema has no such value", () => {
    const fields = new Set([...JSON.stringify(schema).matchAll(/"(\w+)":\{/g)].map(([, name]) => `.${name}`));
    const helms = /^\.(Release\.(Name|Namespace|Service)|Chart\.(App)?Version|Capabilities\.APIVersions\.Has)$/;
    const exists = (chain: string) => {
      const [, first, ...path] = chain.split(".");
      if (first !== "Values") return helms.test(chain) || chain.split(/(?=\.)/).every((field) => fields.has(field));
      return path.reduce<Schema | undefined>((inner, key) => inner?.properties?.[key], schema) !== undefined;
    };
    const chains = Object.entries(templates).flatMap(([file, text]) => readChains(file, text));
    expect(chains.filter(({ name }) => name.startsWith(".Values.")).length).toBe(
      Object.values(templates).join().split(".Values.").length - 1,
    );
    expect(chains.filter(({ name }) => !exists(name))).toEqual([]);
    const mutants = chains.flatMap(({ name }) =>
      [...name.matchAll(/\w+/g)].map(({ 0: field, index }) => renamed(name, [[index + field.length, "Z"]])),
    );
    expect(mutants.filter(exists)).toEqual([]);
  });
});

describe("the NetworkPolicy", () => {
  const vendor = { ip: "203.0.113.7" };
  const reaches = (release: Release, to: object, port: number) => admits([release], hostOf(release.workload), to, port);

  it("leaves a cell that needs nothing no way out, not even to DNS", () => {
    expect(rendered.defaults.all("NetworkPolicy")[0]!.spec).toMatchObject({ egress: [] });
    expect(reaches(rendered.defaults, clusterDns, 53)).toBe(false);
    expect(reaches(rendered.open, vendor, 443)).toBe(true);
  });

  it("opens only what is declared at the full tier, and closes the vendors below it", async () => {
    const values = valuesOf("replicas");
    const sovereign = await render({ values: { ...values, cell: { tier: "sovereign" } } });
    const ways: [object, number][] = [
      [vendor, 443],
      [vendor, 53],
      [{ ip: "198.51.100.7" }, 443],
      [{ namespace: "databases" }, 5432],
      [{ namespace: "gpus" }, 80],
      [{ namespace: "gpus" }, 22],
      [clusterDns, 53],
    ];
    const open = (release: Release) => ways.map((way) => reaches(release, ...way));
    expect(open(rendered.replicas)).toEqual([true, false, false, true, true, false, true]);
    expect(open(sovereign)).toEqual([false, false, false, true, true, false, true]);
    expect(checksumOf(sovereign)).not.toBe(checksumOf(rendered.replicas));
  });

  it("admits each kind of caller to its own port", () => {
    const ports = (namespace: string) =>
      [18_443, 18_444, 19_464].filter((port) =>
        admits([rendered.replicas], { namespace }, hostOf(rendered.replicas.workload), port),
      );
    expect(["clients", "operators", "scrapers", "other"].map(ports)).toEqual([[18_443], [18_444], [19_464], []]);
  });
});

it("gives a pod time for its delay and its drain", () => {
  expect(rendered.replicas.workload.spec.template.spec.terminationGracePeriodSeconds).toBeGreaterThan(29 + 123);
});

describe("refuses", () => {
  const store = { postgresEnv: "A", redisEnv: "B" };
  const rule = (cidr: string) => [{ to: [{ ipBlock: { cidr } }], ports: [{ port: 443 }] }];
  const otlpEndpoint = "http://collector:4318";
  const vendor = { name: "acme", kind: "openai", url: "https://vendor.example.org" };
  const nats = { enabled: true, passwordSecret: "nats" };
  const ours = [{ name: "ours", mountPath: "/ours" }];
  const everyPod = { namespaceSelector: { matchLabels: {} } };

  it.each<[Values, string]>([
    [{ cell: { teir: "full" } }, "teir"],
    [{ replicas: 2 }, "needs `store`"],
    [{ replicas: 2, store, networkPolicy: { enabled: false } }, "needs `keysSecret`"],
    [{ persistence: { enabled: false } }, "loses the log"],
    [{ models: [{ name: "a", bundle: "a" }] }, "bundles.claim or bundles.image"],
    [{ models: [{ name: "a", provider: "b" }] }, "not in `providers`"],
    [{ store, networkPolicy: { enabled: false } }, "names the variable A"],
    [{ env: { HOME: "/" } }, "HOME is set twice"],
    [{ nats, policy: { workspaces: [] } }, "for a lone cell"],
    [{ nats: { ...nats, cluster: { routes: ["a:1"] } } }, "needs nats.cluster.tlsSecret"],
    [{ cell: { tier: "full" }, providers: [vendor] }, "acme needs a rule in networkPolicy.egress.vendors"],
    [{ otlpEndpoint, networkPolicy: { egress: { collector: rule("0.0.0.0/0") } } }, "a way out"],
    [{ otlpEndpoint, networkPolicy: { egress: { collector: rule("10.0.0.0/1") } } }, "a way out"],
    [
      { otlpEndpoint, networkPolicy: { egress: { collector: [{ to: [everyPod], ports: [{ port: 1 }] }] } } },
      "every pod",
    ],
    [{ nats, networkPolicy: { egress: { dns: [] } } }, "finds the chart's NATS by name"],
    [{ trust: { modelKeys: ["/configmap/signer/a.pub"] } }, "Nothing is mounted at /configmap/signer/a.pub"],
    [{ env: { TOKEN_FILE: "/secret/mail/token" } }, "Nothing is mounted at /secret/mail/token"],
    [{ privateCa: "/ours-too/ca.crt", extraVolumeMounts: ours }, "Nothing is mounted at /ours-too/ca.crt"],
    [{ http: { tls: { cert: "tls.crt", key: "/secrets/tls/tls.key" } } }, "Nothing is mounted at tls.crt"],
  ])("%j", (values, message) => expect(renderText({ values })).rejects.toThrow(message));

  it("no file that lies on a mounted volume", async () => {
    const values = { privateCa: "/ours/ca.crt", extraVolumeMounts: ours, policy: "/var/lib/cloister/policy.yaml" };
    expect(await renderText({ values })).toContain("/ours/ca.crt");
  });

  it("an unknown key at any depth, root's id, and a rule that would admit everything", () => {
    const valid = new Ajv({ strict: false, validateFormats: false }).compile(schema);
    const withEgress = (vendors: object[]) => ({
      networkPolicy: { ...defaults.networkPolicy, egress: { ...defaults.networkPolicy.egress, vendors } },
    });
    const ports = [{ port: 1 }];
    const wrong = [
      { replicaCount: 2 },
      { models: [{ name: "a", bundel: "a" }] },
      { policy: { workspaces: [{ id: "a", residence: ["eu"] }] } },
      { runAs: { user: 0, group: 1 } },
      ...[[], [{}], [{ podSelector: { matchLabel: {} } }]].map((to) => withEgress([{ to, ports }])),
    ];
    expect(valid({ ...defaults, ...withEgress(rule("10.0.0.0/8")) })).toBe(true);
    expect(wrong.filter((values) => valid({ ...defaults, ...values }))).toEqual([]);
  });
});
