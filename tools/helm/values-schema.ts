import { z } from "zod";
import { policySchema } from "../../cells/policy/schema.ts";
import { cellSchema } from "../../services/config/cell-schema.ts";
import { envName, fabricSchema } from "../../services/config/fabric-schema.ts";

const { shape: config } = cellSchema;
const { cell, http, admin } = {
  cell: config.cell.shape,
  http: config.http.unwrap().shape,
  admin: config.admin.unwrap().shape,
};

const text = z.string().max(4096);
const name = z.string().regex(/^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?)?$/);
const port = z.int().min(1024).max(65_535);
const id = z.int().min(1).max(2_147_483_647);
const size = z.string().regex(/^\d+(\.\d+)?[KMGT]i?$/);
const address = z.string().regex(/^([\w.-]+:\d{1,5})?$/);
const strings = z.record(z.string(), z.string());
const serviceType = z.enum(["ClusterIP", "NodePort", "LoadBalancer"]);

/** The API server checks these. */
const kubernetes = z.record(z.string(), z.unknown());

/** Helm merges values.yaml in before it checks, so a required key is missing only when someone sets it to null. */
const section = z.strictObject;

const quantities = z.record(z.string(), z.union([z.string(), z.number()]));
const resources = section({ requests: quantities, limits: quantities }).partial();

/** Strict, since Kubernetes reads a selector with a misspelt key as one that selects everything. */
const selector = section({ matchLabels: strings, matchExpressions: z.array(kubernetes) }).partial();
const peers = z.array(
  section({
    namespaceSelector: selector,
    podSelector: selector,
    ipBlock: section({ cidr: z.string(), except: z.array(z.string()).optional() }),
  })
    .partial()
    .meta({ minProperties: 1 }),
);
const rulePort = section({
  port: z.union([z.int(), z.string()]),
  endPort: z.int().optional(),
  protocol: z.enum(["TCP", "UDP"]).optional(),
});
const rules = z.array(section({ to: peers.min(1), ports: z.array(rulePort).min(1) }));

/** These are cell.yaml's own, so the chart takes exactly what the cell does. */
export const cellSettings = {
  cell: section({ id: cell.id.optional(), region: cell.region, clearance: cell.clearance, tier: cell.tier.unwrap() }),
  http: section({
    port,
    publicUrl: http.publicUrl,
    tls: http.tls,
    adminKeys: http.adminKeys,
    maxBodyMb: http.maxBodyMb.unwrap(),
    drainSeconds: z.int().min(0).max(3600),
  }),
  admin: section({ port, tls: admin.tls }),
  oidc: config.oidc,
  policy: z.union([policySchema, text.startsWith("/")]).optional(),
  fabric: section(fabricSchema.shape).partial(),
  store: config.store,
  providers: config.providers.unwrap(),
  models: config.models.unwrap(),
  cascade: config.cascade.unwrap(),
  toolServers: config.toolServers.unwrap(),
  inference: config.inference,
  trust: config.trust.unwrap(),
  logLevel: config.logLevel.unwrap(),
};

const values = section({
  ...cellSettings,
  certificate: z.string().max(65_536),
  keysSecret: name,
  secretEnv: z.record(envName, section({ secret: name.min(1), key: text.min(1) })),
  env: z.record(envName, z.string()),
  privateCa: text.regex(/^(\/.+)?$/),
  bundles: section({ claim: name, image: text }),
  persistence: section({ enabled: z.boolean(), size, storageClass: name, existingClaim: name }),
  replicas: z.int().min(0).max(1000),
  maintenance: z.boolean(),
  fullnameOverride: name,
  image: section({
    registry: text,
    repository: text.min(1),
    tag: text,
    digest: text.regex(/^(sha256:[0-9a-f]{64})?$/),
    pullPolicy: z.enum(["Always", "IfNotPresent", "Never"]),
    pullSecrets: z.array(name.min(1)),
  }),
  resources,
  gpu: section({ count: z.int().min(0).max(64), resource: text.min(1) }),
  runAs: section({ user: id, group: id }),
  startupSeconds: z.int().min(10).max(86_400),
  preStopSeconds: z.int().min(0).max(600),
  disruptionBudget: section({
    enabled: z.boolean(),
    maxUnavailable: z.union([z.int().min(0), z.string().regex(/^\d{1,3}%$/)]),
  }),
  serviceAccountName: name,
  runtimeClassName: name,
  priorityClassName: name,
  nodeSelector: strings,
  tolerations: z.array(kubernetes),
  affinity: kubernetes,
  topologySpreadConstraints: z.array(kubernetes),
  podLabels: strings,
  podAnnotations: strings,
  extraVolumes: z.array(kubernetes),
  extraVolumeMounts: z.array(kubernetes),
  service: section({ type: serviceType, annotations: strings }),
  ingress: section({ enabled: z.boolean(), className: name, host: name, tlsSecret: name, annotations: strings }),
  metrics: section({
    enabled: z.boolean(),
    port,
    serviceMonitor: section({
      enabled: z.boolean(),
      interval: text.regex(/^\d+[sm]$/),
      job: name.min(1),
      labels: strings,
    }),
  }),
  otlpEndpoint: text.regex(/^(https?:\/\/\S+)?$/),
  networkPolicy: section({
    enabled: z.boolean(),
    from: section({ http: peers, admin: peers, metrics: peers }),
    egress: section({
      nats: rules,
      stores: rules,
      runtimes: rules,
      identity: rules,
      collector: rules,
      vendors: rules,
      dns: rules.optional(),
    }),
  }),
  nats: section({
    enabled: z.boolean(),
    repository: text.min(1),
    tag: text.min(1),
    passwordSecret: name,
    port,
    monitorPort: port,
    size,
    resources,
    cluster: section({
      port,
      routes: z.array(address.min(1)).max(32),
      advertise: address,
      tlsSecret: name,
      peers,
      service: section({ type: serviceType, annotations: strings }),
    }),
  }),
  // Helm adds it when this chart is another's dependency.
  global: kubernetes.optional(),
});

/** Prose is in values.yaml. The cell checks Unicode patterns, which would double the time of every Helm command. */
function isLeftOut(key: string, value: unknown): boolean {
  return typeof value === "string" && (key === "description" || (key === "pattern" && value.includes("\\p{")));
}

/** Helm 3 reads no later draft than 7. */
export function valuesSchema(): z.core.JSONSchema.JSONSchema {
  const schema = z.toJSONSchema(values, { io: "input", target: "draft-7" });
  return JSON.parse(JSON.stringify(schema, (key, value) => (isLeftOut(key, value) ? undefined : value)));
}
