import { describe, expect, it } from "vitest";
import { compilePolicy } from "../../cells/policy/policy.ts";
import { parseConfig, parsePolicy } from "./load.ts";

const cell = (text: string) => parseConfig("/etc/cloister/cell.yaml", text);
const policy = (text: string) =>
  parsePolicy({ ...cell("cell: { id: a, clearance: secret }"), policy: "policy.yaml" }, text);

describe("cell.yaml", () => {
  it("is off and on loopback by default, with paths beside the file", () => {
    expect(cell("cell: { id: a }")).toMatchObject({
      cell: { tier: "off", dataDir: "/etc/cloister/data" },
      http: { listen: "127.0.0.1:8080" },
      policy: "/etc/cloister/policy.yaml",
    });
  });

  it.each([
    ["cell:\n  id: a\n  teir: full", 'cell.yaml:3: cell.teir is an unknown key; the nearest valid key is "tier"'],
    ["cell: { id: a }\nmodels:\n  - name: m\n    bundel: m", /^\S+cell.yaml:4: models\[0\].bundel .* "bundle"/],
    ["cell: { id: a }\nHTTP: {}", /cell.yaml:2: HTTP is an unknown key.* "http"/],
    ["cell:\n  id: a\n  tier: on", "cell.yaml:3: cell.tier must be one of: off, sovereign, full"],
    ["cell:\n  id: 7", "cell.yaml:2: cell.id must be text; put it in quotes"],
    ["cell:\n  id: a\n  id: b", "cell.yaml:3: Map keys must be unique"],
    ["cell:\n\tid: a", "cell.yaml:2: Tabs"],
    ["cell: { id: a }\nhttp: { listen: localhost }", "cell.yaml:2: http.listen must be HOST:PORT"],
    ["cell: { id: a }\n---\ncell: { id: b }", "more than one YAML document"],
    ["", "cell.yaml:1: the file is empty"],
    ["cell: { id: a }\nmodels: [{ name: m }]", "needs either a bundle or a provider"],
    ["cell: { id: a }\nmodels: [{ name: m, provider: p }]", '"p" is not one of the providers'],
    [
      "cell: { id: a }\nmodels: [{ name: m, bundle: b, accepts: [image] }]",
      "accepts is only for a model that has a provider",
    ],
    ["cell: { id: a }\nmodels: [{ name: auto, bundle: b }]", "models[0].name is reserved"],
    [`cell: ${"[".repeat(10_000)}${"]".repeat(10_000)}`, "nested too deeply"],
  ])("names the place and cause of problem %#", (text, message) => expect(() => cell(text)).toThrow(message));
});

describe("policy.yaml", () => {
  it("reads the same in any case and with any line ending", () => {
    const clean = "workspaces:\n  - { id: w, tier: full, label: secret, residency: [eu/de] }\n";
    const saved = "# Ours\rworkspaces:\r\n\r\n  - { id: w, tier:\u00a0Full, label: SECRET, residency: [EU/DE] }";
    expect(compilePolicy(policy(saved)).digest).toBe(compilePolicy(policy(clean)).digest);
  });

  it("leaves a workspace off, and a member cleared for its floor only", () => {
    const { workspaces } = compilePolicy(policy("workspaces: [{ id: w, label: internal, members: [{ user: u }] }]"));
    expect(workspaces.get("w")).toMatchObject({ tier: "off", members: new Map([["u", { clearance: "internal" }]]) });
  });

  it.each([
    ["workspaces:\n  - id: w\n    residancy: [eu]", /policy.yaml:3: workspaces\[0\].residancy .* "residency"/],
    ["workspaces:\n  - id: w\n    residency:", "policy.yaml:3: workspaces[0].residency is empty"],
    ["workspaces:\n  - id: w\n    residency: []", "must name a region"],
    ["workspaces:\n  - id: w\n    label: hush", 'policy.yaml:3: workspaces[0].label "hush" is not one of the labels'],
    ["workspaces:\n  - id: w\n  - id: W", 'policy.yaml:3: workspaces[1].id "W" is listed twice'],
    ["workspaces: [{ id: w, organization: x }]", '"x" is not one of the organizations'],
    ["markings: [{ pattern: '(a', label: secret }]\nworkspaces: []", "is not an RE2 regular expression"],
    ["kinds: { card: {} }\nworkspaces: []", 'the nearest valid key is "CARD"'],
    ["workspaces: [{ id: w, models: [gpt] }]", 'enables the model "gpt"'],
    ["workspaces: [{ id: w, redaction: { analyzer: { provider: p } } }]", 'names the analyzer "p"'],
    ["labels: [low, high]\nworkspaces: []", 'cell.clearance is "secret"'],
  ])("names the place and cause of problem %#", (text, message) => expect(() => policy(text)).toThrow(message));
});
