cell: { id: eu-2, region: eu/fr, clearance: secret, tier: sovereign, dataDir: /data }
http: { listen: "0.0.0.0:8080", publicUrl: "http://127.0.0.1:8082" }
fabric: { nats: ["nats://nats:4222"] }
models:
  - { name: small, bundle: small, sequences: 2, contextTokens: 4096 }
