# One cell on local models, with no way out. It needs:
#   the claim model-bundles, holding the signed bundle chat/
#   the ConfigMap model-signer, holding signer.pub
cell: { id: eu-1, region: eu/de, clearance: secret, tier: sovereign }

models:
  - { name: chat, bundle: chat, preload: true }
bundles: { claim: model-bundles }
trust: { modelKeys: [/configmaps/model-signer/signer.pub] }

policy:
  organizations: [{ id: acme }]
  workspaces:
    - id: legal
      organization: acme
      tier: sovereign
      label: internal
      residency: [eu]
      members:
        - { user: anna, role: owner, clearance: secret }

resources:
  requests: { cpu: "2", memory: 4Gi }
  limits: { memory: 4Gi }

metrics: { enabled: true }
