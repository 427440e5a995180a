# One cell on a GPU, from a private registry, behind an Ingress. It needs:
#   an image that holds the signed bundle chat/ (docs/kubernetes.md shows how to build it)
#   the ConfigMap model-signer, holding signer.pub
#   the Secrets registry and ai-tls
cell: { id: gpu-1, region: eu/de, clearance: secret, tier: sovereign }

image: { registry: registry.example.org, pullSecrets: [registry] }
gpu: { count: 1 }
tolerations:
  - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
resources:
  requests: { cpu: "4", memory: 32Gi }
  limits: { memory: 32Gi }
persistence: { size: 100Gi }

models:
  # `gpu` makes a missing driver an error, where `auto` would run slowly on the CPU.
  - { name: chat, bundle: chat, device: gpu, sequences: 32, preload: true }
inference: { idleUnloadSeconds: 0 }
bundles: { image: "registry.example.org/cloister-models:0.1.0" }
trust: { modelKeys: [/configmaps/model-signer/signer.pub] }

policy:
  workspaces:
    - id: legal
      tier: sovereign
      members: [{ user: anna, role: owner }]

ingress: { enabled: true, className: nginx, host: ai.example.org, tlsSecret: ai-tls }
metrics: { enabled: true }

networkPolicy:
  from:
    http:
      - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress-nginx } }
