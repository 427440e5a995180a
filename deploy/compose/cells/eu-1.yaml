cell: { id: eu-1, region: eu/de, clearance: secret, tier: sovereign, dataDir: /data }
http: { listen: "0.0.0.0:8080", publicUrl: "http://127.0.0.1:8081" }
fabric: { nats: ["nats://nats:4222"] }
models:
  - { name: small, bundle: small, sequences: 2, contextTokens: 4096 }
