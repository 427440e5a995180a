# One of a fabric's three regions: a cell, and one server of the NATS cluster. Install it as ap-1. It needs:
#   the claim model-bundles, holding the signed bundle chat/
#   the ConfigMap model-signer, holding signer.pub
#   the Secret ai-tls, for the Ingress
#   the Secret nats, holding password
#   the Secret nats-routes, holding tls.crt, tls.key and ca.crt, for nats-ap.example.org
# The pod then waits to be enrolled: see docs/kubernetes.md.
cell: { id: ap-1, region: ap/sg, clearance: secret, tier: sovereign }

models:
  - { name: chat, bundle: chat }
bundles: { claim: model-bundles }
trust: { modelKeys: [/configmaps/model-signer/signer.pub] }

ingress: { enabled: true, className: nginx, host: ap.ai.example.org, tlsSecret: ai-tls }
metrics: { enabled: true }

nats:
  enabled: true
  passwordSecret: nats
  cluster:
    routes: ["nats-eu.example.org:6222", "nats-us.example.org:6222", "nats-ap.example.org:6222"]
    advertise: nats-ap.example.org:6222
    tlsSecret: nats-routes
    # Add your cloud's annotation for an internal load balancer, and point the name above at it.
    service: { type: LoadBalancer }
    peers:
      # The regions' private networks
      - ipBlock: { cidr: 10.0.0.0/8 }
      # Or all three in one cluster
      - namespaceSelector: {}
        podSelector: { matchLabels: { app.kubernetes.io/name: cloister-nats } }
