labels: [public, internal, confidential, secret]
workspaces:
  # Any cell takes its turns, and only a cell in the EU answers them.
  - id: support
    tier: sovereign
    label: internal
    residency: [eu]
    ingress: any
    budget: { tokensPerDay: 1000000 }
    members: [{ user: owner, role: owner, clearance: secret }]
  # No cell but eu-1 reads its requests.
  - id: legal
    tier: sovereign
    label: confidential
    residency: [eu/de]
    members: [{ user: owner, role: owner, clearance: secret }]
