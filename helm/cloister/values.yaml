# One release is one cell. docs/kubernetes.md is the manual, and examples/ holds whole values files.
#
# The chart makes no Secret. Name yours in one of two ways:
#   a file      Any path /secrets/NAME/KEY or /configmaps/NAME/KEY mounts that Secret or ConfigMap.
#   a variable  A setting that ends in Env names an entry of secretEnv.

# ---- The cell. These keys are cell.yaml's: see docs/configuration-reference.md.

cell:
  # "off" (in quotes), sovereign or full. The NetworkPolicy follows it.
  tier: "off"
  # id: eu-1                  # default: the release's name
  # region: eu/de
  # clearance: secret

http:
  port: 8080
  maxBodyMb: 16
  drainSeconds: 30
  # publicUrl: https://ai.example.org       # default: the Ingress's host, or in a fabric the Service
  # adminKeys: true
  # tls: { cert: /secrets/cell-tls/tls.crt, key: /secrets/cell-tls/tls.key }
# Without tls it listens on loopback, for `kubectl exec` and `kubectl port-forward`.
admin:
  port: 8081
  # tls: { cert: /secrets/admin-tls/tls.crt, key: /secrets/admin-tls/tls.key, clientCa: /secrets/admin-tls/ca.crt }

models: []
providers: []
toolServers: []
cascade: []
inference: {}
trust:
  modelKeys: []
logLevel: info
# oidc: { issuer: "https://id.example.org", audience: cloister }
# store: { postgresEnv: DATABASE_URL, redisEnv: REDIS_URL }

# A lone cell's policy.yaml, or a path to it. A change is reloaded, and restarts nothing.
# policy: { workspaces: [{ id: legal, tier: sovereign, members: [{ user: anna, role: owner }] }] }
# policy: /configmaps/our-policy/policy.yaml

# A cell joins a fabric through your NATS (`fabric.nats`) or its own (`nats.enabled`).
fabric: {}

# ---- What the cell needs around it

# What `cloister fabric enroll --request` printed: --set-file certificate=cert.json. It is not secret.
certificate: ""

# A Secret made from a cell's keys/ folder. Replicas need it. Without one, the keys are made on the volume.
keysSecret: ""

# NAME: { secret: SECRET, key: KEY }
secretEnv: {}
# Variables that are not secret, such as HTTPS_PROXY.
env: {}
# PEM authorities to trust beside the public ones, such as /configmaps/corporate-ca/ca.crt.
privateCa: ""

# Where each of `models[].bundle` is imported from, as a folder of that name. Give one.
bundles:
  # A PersistentVolumeClaim, which is only read.
  claim: ""
  # Or an image built FROM this version of Cloister's, with the folders in /bundles.
  image: ""

# Each pod's data folder: the SQLite store, the keys and the imported models.
persistence:
  enabled: true
  size: 20Gi
  storageClass: ""
  existingClaim: ""

# More than one needs `store` and `keysSecret`.
replicas: 1

# Runs one pod without the cell, for `cloister restore` and other commands that need it stopped.
maintenance: false

# ---- Pods

fullnameOverride: ""

image:
  # Also for NATS's image.
  registry: ""
  repository: cloister
  # Default: the chart's appVersion, with -cuda when there is a GPU.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

resources:
  requests: { cpu: "1", memory: 2Gi }

gpu:
  count: 0
  resource: nvidia.com/gpu

# Any ids but 0. On OpenShift they are left to the cluster.
runAs:
  user: 65532
  group: 65532

# How long a start may take, the store's migration included.
startupSeconds: 300
# How long a pod that is being stopped still takes new turns, while load balancers forget it.
preStopSeconds: 5

disruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceAccountName: ""
runtimeClassName: ""
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Default: replicas prefer different nodes.
affinity: {}
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
extraVolumes: []
extraVolumeMounts: []

# ---- Network

service:
  type: ClusterIP
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  # Added to, and in place of, those that the chart sets for ingress-nginx.
  annotations: {}

metrics:
  enabled: false
  port: 9464
  # Made only where the Prometheus Operator's CRD exists.
  serviceMonitor:
    enabled: true
    interval: 30s
    # The alerts compare the cells of one job, so give each fabric its own.
    job: cloister
    labels: {}

# Where spans and metrics go, such as http://collector.monitoring:4318.
otlpEndpoint: ""

networkPolicy:
  enabled: true
  # Who may reach each port, as NetworkPolicy peers. An empty list admits anyone.
  from:
    http: []
    admin: []
    metrics: [{ namespaceSelector: {} }]
  # NetworkPolicy egress rules, each with `to` and `ports`. A list counts only while the cell is configured to use it.
  # Below the full tier, an ipBlock must be private or a single address.
  egress:
    nats: []
    stores: []
    # selfHosted providers and tool servers
    runtimes: []
    # The OIDC issuer
    identity: []
    collector: []
    # Only at the full tier: vendors, other tool servers, or the proxy to them
    vendors: []
    # Only beside another rule. Default: the cluster's own DNS pods. [] allows none.
    # dns: []
# A JetStream server beside the cell. Those of several releases form one cluster through `routes`.
nats:
  enabled: false
  repository: nats
  tag: 2.10.22-alpine
  # A Secret whose key `password` the cell signs in with.
  passwordSecret: ""
  port: 4222
  monitorPort: 8222
  size: 1Gi
  resources:
    requests: { cpu: 100m, memory: 128Mi }
  cluster:
    port: 6222
    # HOST:PORT of every server, this one too. Empty: a single server.
    routes: []
    # The HOST:PORT at which the others reach this one.
    advertise: ""
    # A Secret with tls.crt, tls.key and ca.crt. Any holder of a certificate from that authority can join.
    tlsSecret: ""
    # The other servers, as NetworkPolicy peers.
    peers: []
    service:
      type: ClusterIP
      annotations: {}
