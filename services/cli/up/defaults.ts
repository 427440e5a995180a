import { defaultMemoryBudgetBytes } from "../../inference/resources.ts";

export const defaultModels = {
  chat: "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct",
  embedder: "hf:sentence-transformers/all-MiniLM-L6-v2",
};

/** Left alone, the default model's contexts would fill a large machine's whole budget, for one person trying it out. */
export function firstShapeOf(ref: string): { sequences?: number; contextTokens?: number } {
  const roomy = defaultMemoryBudgetBytes() > 6 * 2 ** 30;
  return ref === defaultModels.chat && roomy ? { sequences: 4, contextTokens: 4096 } : {};
}

export const firstCell = `# yaml-language-server: $schema=./schemas/cell.schema.json
cell:
  id: local
  tier: sovereign # local models only: nothing leaves this machine
  clearance: secret
  # region: eu/de # needed by a workspace that sets a residency
  dataDir: ./data
http:
  listen: 127.0.0.1:8080
policy: ./policy.yaml
`;

export const firstPolicy = `# yaml-language-server: $schema=./schemas/policy.schema.json
# The running cell reloads this file when it changes.
labels: [public, internal, confidential, secret]
workspaces:
  - id: default
    tier: sovereign
    label: internal
    members:
      - { user: owner, role: owner, clearance: secret }
`;
