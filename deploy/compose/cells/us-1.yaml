# Outside the pin, and with no model: it forwards, or says where to go.
cell: { id: us-1, region: us, clearance: secret, tier: sovereign, dataDir: /data }
http: { listen: "0.0.0.0:8080", publicUrl: "http://127.0.0.1:8083" }
fabric: { nats: ["nats://nats:4222"] }
