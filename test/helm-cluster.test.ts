import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { parseConfig, parsePolicy } from "../services/config/load.ts";
import { version } from "../services/config/version.ts";
import { checkout, eventually } from "./support/cell.ts";
import { startApiServer } from "./support/kubernetes-api.ts";
import { cases } from "./support/kubernetes-cases.ts";
import { chart, exampleFile, examples, helm, Release, type Values } from "./support/kubernetes-chart.ts";
import { selects } from "./support/kubernetes-network.ts";

let api: Awaited<ReturnType<typeof startApiServer>>;
const accepted = { status: 201, warning: "" };

async function restrictedNamespace(name: string) {
  const labels = Object.fromEntries(
    ["enforce", "warn"].map((mode) => [`pod-security.kubernetes.io/${mode}`, "restricted"]),
  );
  expect(await api.call("/api/v1/namespaces", { metadata: { name, labels } })).toMatchObject(accepted);
}

async function install(name: string, example: string, values?: Values) {
  await restrictedNamespace(name);
  // Fetching the server's whole OpenAPI document would cost more than all the rest. `tryOut` checks the fields.
  const flags = ["--namespace", name, "--disable-openapi-validation", "--output", "json"];
  const done = await helm(["install", name, chart, ...flags, "-f", exampleFile(example)], values, api.kubeconfig);
  expect(done.status, done.stderr).toBe(0);
  const { manifest, info } = JSON.parse(done.stdout);
  return { release: new Release(manifest), notes: info.notes, warnings: done.stderr };
}

/** No controller makes them here, and only a pod is refused outright. */
const podsOf = (release: Release) =>
  Promise.all(
    release
      .all("StatefulSet")
      .map(({ metadata: { name, namespace }, spec: { template, volumeClaimTemplates = [] } }) => {
        const claims = volumeClaimTemplates.map(({ metadata }) => ({
          ...metadata,
          persistentVolumeClaim: { claimName: name },
        }));
        const spec = { ...template.spec, volumes: [...template.spec.volumes, ...claims] };
        return api.tryOut({ apiVersion: "v1", kind: "Pod", metadata: { ...template.metadata, name }, spec }, namespace);
      }),
  );

beforeAll(async () => {
  api = await startApiServer();
});
afterAll(() => api?.stop());

it.each(examples)("installs %s into a restricted namespace with no warning", async (example) => {
  const { release, warnings, notes } = await install(example, example);
  expect(warnings).toBe("");
  for (const answer of await podsOf(release)) expect(answer).toMatchObject(accepted);
  expect(notes).toContain("no ServiceMonitor CRD");

  const stored = await api.call(`/api/v1/namespaces/${example}/configmaps/${example}`);
  const { "cell.yaml": cell, "policy.yaml": policy } = JSON.parse(stored.body).data;
  const config = parseConfig("/etc/cloister/cell.yaml", cell);
  expect(config.fabric ?? parsePolicy(config, policy).workspaces[0]).toBeDefined();
});

it("would have seen a violation", async () => {
  const extraVolumes = [{ name: "node", hostPath: { path: "/srv/models" } }];
  const { release, warnings } = await install("control", "sovereign", { extraVolumes });
  expect(warnings).toContain("would violate PodSecurity");
  expect(await podsOf(release)).toMatchObject([{ status: 403 }]);
});

it("installs a ServiceMonitor where its CRD exists", async () => {
  const string = { type: "string" };
  const object = (properties: object) => ({ type: "object", properties });
  const relabelings = { type: "array", items: object({ action: string, targetLabel: string, replacement: string }) };
  // The part of the Prometheus Operator's definition that the chart uses.
  const spec = object({
    selector: object({ matchLabels: { type: "object", additionalProperties: string } }),
    endpoints: { type: "array", items: object({ port: string, path: string, interval: string, relabelings }) },
  });
  const definition = {
    metadata: { name: "servicemonitors.monitoring.coreos.com" },
    spec: {
      group: "monitoring.coreos.com",
      scope: "Namespaced",
      names: { kind: "ServiceMonitor", plural: "servicemonitors" },
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: object({ spec }) } }],
    },
  };
  expect(await api.call("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)).toMatchObject(accepted);
  await eventually(async () => (await api.call("/apis")).body.includes("monitoring.coreos.com/v1"));

  const { release, warnings } = await install("watched", "sovereign");
  expect(warnings).toBe("");
  const stored = await api.call("/apis/monitoring.coreos.com/v1/namespaces/watched/servicemonitors/watched");
  const { selector, endpoints } = JSON.parse(stored.body).spec;
  const services = release.all("Service").filter(({ metadata }) => selects(selector, metadata.labels));
  expect(services.map(({ spec }) => spec.ports)).toMatchObject([[{ name: endpoints[0].port }]]);
});

it("accepts every field of every recorded rendering", async () => {
  await restrictedNamespace("eu-1");
  for (const name of Object.keys(cases)) {
    const recorded = await readFile(join(checkout, `test/vectors/helm/${name}.yaml`), "utf8");
    const text = recorded.replaceAll("VERSION", version);
    for (const manifest of new Release(text).manifests) {
      if (manifest.data?.["cell.yaml"]) manifest.data["cell.yaml"] = JSON.stringify(manifest.data["cell.yaml"]);
      const answer = await api.tryOut(manifest, "eu-1");
      expect(answer, answer.body).toMatchObject(accepted);
    }
  }
  const misspelt = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, datum: {} };
  expect(await api.tryOut(misspelt, "eu-1")).toMatchObject({ status: 400 });
});
