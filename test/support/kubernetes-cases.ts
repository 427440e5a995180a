import type { Install } from "./kubernetes-chart.ts";

const inNamespace = (name: string) => [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": name } } }];
const toNamespace = (name: string, port: number) => [{ to: inNamespace(name), ports: [{ port }] }];
const tls = (name: string) => ({ cert: `/secrets/${name}/tls.crt`, key: `/secrets/${name}/tls.key` });
const secrets = (...names: string[]) =>
  Object.fromEntries(names.map((name) => [name, { secret: "our-variables", key: name.toLowerCase() }]));

const replicas = {
  cell: { id: "Cell_A", region: "eu/fr", clearance: "confidential", tier: "full" },
  http: { port: 18_443, maxBodyMb: 47, drainSeconds: 123, adminKeys: false, tls: tls("cell-tls") },
  admin: { port: 18_444, tls: { ...tls("admin-tls"), clientCa: "/configmaps/operators/ca.crt" } },
  oidc: { issuer: "https://id.example.org", audience: "our-audience", clientSecretEnv: "OIDC_SECRET" },
  store: { postgresEnv: "POSTGRES", redisEnv: "REDIS" },
  providers: [
    { name: "vendor", kind: "openai", url: "https://vendor.example.org/v1", apiKeyEnv: "VENDOR_KEY" },
    { name: "vllm", kind: "openai", url: "http://vllm.gpus/v1", selfHosted: true, region: "eu", clearance: "public" },
  ],
  models: [
    { name: "small", bundle: "small-bundle", contextTokens: 2_000_000 },
    { name: "twin", bundle: "small-bundle" },
    { name: "other", bundle: "other-bundle" },
    { name: "frontier", provider: "vendor" },
  ],
  cascade: [{ model: "small", threshold: 0.73 }],
  toolServers: [{ name: "mail", command: "mail-server", selfHosted: true, passEnv: ["MAIL_HOST"] }],
  inference: { threads: 13, memoryBudgetMb: 1_000_000 },
  trust: { modelKeys: ["/configmaps/signers/one.pub"] },
  logLevel: "warn",
  policy: { workspaces: [{ id: "legal", tier: "off", budget: { tokensPerDay: 10_000_000 } }] },
  keysSecret: "our-keys",
  secretEnv: secrets("POSTGRES", "REDIS", "VENDOR_KEY", "OIDC_SECRET"),
  env: { MAIL_HOST: 'mail: "one" #two' },
  privateCa: "/configmaps/our-ca/ca.crt",
  bundles: { claim: "our-bundles" },
  persistence: { enabled: false },
  replicas: 17,
  fullnameOverride: "our-name",
  image: {
    registry: "registry.example.org",
    repository: "ai/cell",
    digest: `sha256:${"ab".repeat(32)}`,
    pullPolicy: "Always",
    pullSecrets: ["our-registry"],
  },
  resources: { requests: { cpu: "1500m" }, limits: { memory: "9Gi" } },
  gpu: { count: 7, resource: "example.org/gpu" },
  runAs: { user: 1_000_660_000, group: 1_000_660_001 },
  startupSeconds: 4321,
  preStopSeconds: 29,
  disruptionBudget: { maxUnavailable: "34%" },
  serviceAccountName: "our-account",
  runtimeClassName: "our-runtime",
  priorityClassName: "our-priority",
  nodeSelector: { pool: "our-pool" },
  tolerations: [{ key: "our-taint", operator: "Exists" }],
  topologySpreadConstraints: [
    { maxSkew: 2, topologyKey: "our-zone", whenUnsatisfiable: "DoNotSchedule", labelSelector: {} },
  ],
  podLabels: { team: "our-team" },
  podAnnotations: { note: "our-note" },
  extraVolumes: [{ name: "our-volume", emptyDir: {} }],
  extraVolumeMounts: [{ name: "our-volume", mountPath: "/our-folder" }],
  service: { type: "LoadBalancer", annotations: { balancer: "our-balancer" } },
  ingress: {
    enabled: true,
    className: "our-class",
    host: "ai.example.org",
    tlsSecret: "our-tls",
    annotations: { issuer: "our-issuer" },
  },
  metrics: {
    enabled: true,
    port: 19_464,
    serviceMonitor: { interval: "77s", job: "our-job", labels: { release: "our-prometheus" } },
  },
  otlpEndpoint: "http://collector.traces:4318",
  networkPolicy: {
    from: { http: inNamespace("clients"), admin: inNamespace("operators"), metrics: inNamespace("scrapers") },
    egress: {
      stores: toNamespace("databases", 5432),
      runtimes: toNamespace("gpus", 80),
      identity: toNamespace("identity", 8443),
      collector: toNamespace("traces", 4318),
      vendors: [{ to: [{ ipBlock: { cidr: "203.0.113.0/24" } }], ports: [{ port: 443 }] }],
    },
  },
};

const member = {
  cell: { tier: "sovereign" },
  http: { publicUrl: "https://member.example.org" },
  fabric: {
    nats: ["tls://nats.bus:4222"],
    credsFile: "/secrets/our-creds/cell.creds",
    tls: { ca: "/secrets/bus-tls/ca.crt", ...tls("bus-tls") },
    domain: "our-domain",
  },
  certificate: '{\n  "root": "our-root"\n}\n',
  models: [{ name: "chat", bundle: "chat" }],
  bundles: { image: "registry.example.org/models:3" },
  persistence: { existingClaim: "our-claim" },
  image: { tag: "our-tag" },
  affinity: {
    podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "our-rack", labelSelector: {} }] },
  },
  disruptionBudget: { enabled: false },
  metrics: { enabled: true, serviceMonitor: { enabled: false } },
  networkPolicy: { egress: { nats: toNamespace("bus", 4222), dns: toNamespace("our-dns", 1053) } },
};

const region = {
  fabric: { maxStale: "17m" },
  persistence: { size: "71Gi", storageClass: "our-disks" },
  nats: {
    enabled: true,
    repository: "mirror/nats",
    tag: "2.99",
    passwordSecret: "our-password",
    port: 14_222,
    monitorPort: 18_222,
    size: "3Gi",
    resources: { requests: { cpu: "333m" }, limits: { memory: "777Mi" } },
    cluster: {
      port: 16_222,
      routes: ["one.example.org:16222", "two.example.org:26222", "three.example.org:16222"],
      advertise: "one.example.org:16222",
      tlsSecret: "our-routes",
      peers: [{ ipBlock: { cidr: "172.20.0.0/16" } }],
      service: { type: "NodePort", annotations: { balancer: "our-inner-balancer" } },
    },
  },
};

const monitoring = ["monitoring.coreos.com/v1/ServiceMonitor"];

/** Between them they set every value, each to something that stands out, and reach every line of the templates. */
export const cases = {
  defaults: {},
  replicas: { values: replicas, apis: monitoring },
  member: { values: member, apis: monitoring },
  region: { values: region },
  openshift: {
    values: {
      maintenance: true,
      keysSecret: "our-keys",
      fabric: { copies: 5 },
      nats: { enabled: true, passwordSecret: "nats" },
    },
    apis: ["security.openshift.io/v1"],
  },
  open: { values: { policy: "/configmaps/our-policy/policy.yaml", networkPolicy: { enabled: false } } },
} satisfies Record<string, Install>;
