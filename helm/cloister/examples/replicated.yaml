# Three replicas of one cell, on your PostgreSQL and Redis. It needs:
#   the claim model-bundles (ReadOnlyMany), holding the signed bundle chat/
#   the ConfigMap model-signer, holding signer.pub
#   the ConfigMap private-ca, holding ca.crt
#   the Secret cell-stores, holding the URLs as postgres and redis
#   the Secret cell-keys (docs/kubernetes.md shows how to make it)
cell: { id: eu-1, region: eu/de, clearance: secret, tier: sovereign }

replicas: 3
keysSecret: cell-keys
store: { postgresEnv: DATABASE_URL, redisEnv: REDIS_URL }
secretEnv:
  DATABASE_URL: { secret: cell-stores, key: postgres }
  REDIS_URL: { secret: cell-stores, key: redis }
privateCa: /configmaps/private-ca/ca.crt

models:
  - { name: chat, bundle: chat, preload: true }
bundles: { claim: model-bundles }
trust: { modelKeys: [/configmaps/model-signer/signer.pub] }

policy:
  workspaces:
    - id: legal
      tier: sovereign
      budget: { tokensPerDay: 10000000 }
      members: [{ user: anna, role: owner }]

metrics: { enabled: true }

networkPolicy:
  egress:
    stores:
      - to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: databases } } }]
        ports: [{ port: 5432 }, { port: 6379 }]
