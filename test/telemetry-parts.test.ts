import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { pino } from "pino";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { parse } from "yaml";
import { compilePolicy } from "../cells/policy/policy.ts";
import { policySchema } from "../cells/policy/schema.ts";
import { BudgetUse } from "../services/telemetry/budget-use.ts";
import { exportersOf, startExporting } from "../services/telemetry/export.ts";
import { hopsOf } from "../services/telemetry/hops.ts";
import { inferenceObserver } from "../services/telemetry/inference-observer.ts";
import { counters, gauges, histograms } from "../services/telemetry/metrics.ts";
import { observeCommits } from "../services/telemetry/store-observer.ts";
import { TurnMetrics } from "../services/telemetry/turn-metrics.ts";
import { dashboards } from "../tools/dashboards/dashboards.ts";
import { grafanaModelOf } from "../tools/dashboards/grafana.ts";
import { checkout } from "./support/cell.ts";
import type { Json } from "./support/fake-vendor.ts";
import { programPath } from "./support/servers.ts";

const read = (path: string) => readFileSync(join(checkout, path), "utf8");

afterEach(() => vi.unstubAllEnvs());

async function exporting(env: Record<string, string> = {}, brief = false) {
  const variables = { OTEL_METRICS_EXPORTER: "prometheus", OTEL_EXPORTER_PROMETHEUS_PORT: "0", ...env };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  let url = "";
  const logger = pino({}, { write: (line) => (url ||= JSON.parse(line).metrics) });
  const { instruments, close } = await startExporting("eu-1", logger, brief);
  onTestFinished(close);
  return { instruments: instruments!, logger, url, scrape: async () => (await fetch(url)).text() };
}

describe("the variables", () => {
  const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:4318" };

  it.each([
    [{}, [], []],
    [endpoint, ["otlp"], ["otlp"]],
    [{ ...endpoint, OTEL_SDK_DISABLED: "TRUE", OTEL_METRICS_EXPORTER: "prometheus" }, [], []],
    [
      { ...endpoint, OTEL_TRACES_EXPORTER: "none", OTEL_METRICS_EXPORTER: " Prometheus,otlp," },
      [],
      ["prometheus", "otlp"],
    ],
  ])("choose exporters: %j", (env, traces, metrics) =>
    expect([exportersOf("TRACES", env), exportersOf("METRICS", env)]).toEqual([traces, metrics]),
  );

  it("listen on loopback, or where they say, and never for a short command", async () => {
    const { url } = await exporting();
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/metrics$/);
    const taken = { OTEL_EXPORTER_PROMETHEUS_PORT: new URL(url).port };
    await expect(exporting(taken)).rejects.toThrow("for Prometheus: the port is in use");
    expect(await exporting(taken, true)).toMatchObject({ instruments: undefined, url: "" });
    const host = process.platform === "linux" ? "127.0.0.2" : "127.0.0.1";
    expect(new URL((await exporting({ OTEL_EXPORTER_PROMETHEUS_HOST: host })).url).hostname).toBe(host);
  });

  it("are refused if they make no sense", async () => {
    await expect(exporting({ OTEL_METRICS_EXPORTER: "promethus" })).rejects.toThrow("names promethus");
    await expect(exporting({ OTEL_EXPORTER_PROMETHEUS_PORT: "tcp" })).rejects.toThrow("which is no address");
  });
});

it("passes a trace on from a cell that has only metrics", async () => {
  const traceparent = `00-${"ab".repeat(16)}-${"cd".repeat(8)}-01`;
  expect(hopsOf("eu-1", (await exporting()).instruments)("forward", traceparent, {}).traceparent).toBe(traceparent);
});

it("counts a failed commit, a crash and a failed load up from 0", async () => {
  const { instruments, logger, scrape } = await exporting();
  const store = observeCommits({ changeTurns: () => Promise.reject(new Error("full")) }, instruments);
  const models = inferenceObserver(logger, instruments, [{ name: "small" }]);
  const watched = async () => (await scrape()).match(/(?<=^\w+(failures_total.*|.*"(crash|failed)"\}) )\d+$/gm);
  expect(await watched()).toEqual(["0", "0", "0"]);
  await expect(store.changeTurns("me", { opened: [], closed: [], discarded: [] })).rejects.toThrow("full");
  models.unloaded("small", "crash");
  models.failedToLoad("small", "no memory");
  expect(await watched()).toEqual(["1", "1", "1"]);
});

describe("with thousands of workspaces", () => {
  const ids = Array.from({ length: 2000 }, (_, at) => `w${at}`);

  it("usage has a bounded set of series, and loses no token", async () => {
    const { instruments, scrape } = await exporting();
    const metrics = new TurnMetrics(instruments);
    const charge = { usage: { inputTokens: 3, cachedTokens: 0, outputTokens: 1 }, costMicros: 0 };
    for (const id of ids) metrics.used(id, "small", charge);
    const lines = (await scrape()).match(/^cloister_usage_tokens_total.*"input".*/gm)!;
    expect(lines).toHaveLength(501);
    expect(lines.at(-1)).toMatch(/cloister_workspace="\(others\)".* 4500$/);
  });

  it("the fullest budgets are shown, and one that is removed falls to 0", async () => {
    const policyOf = (some: string[]) =>
      compilePolicy(policySchema.parse({ workspaces: some.map((id) => ({ id, budget: { tokensPerDay: 2000 } })) }));
    const spender = { organization: "", user: "anna", key: "", costMicros: 0 };
    const spending = async () =>
      [true, false].flatMap((today) => ids.map((workspace, tokens) => ({ ...spender, workspace, tokens, today })));
    const budgets = new BudgetUse();
    const shown = await budgets.read(policyOf(ids), spending);
    expect(shown).toHaveLength(500);
    expect(shown[0]).toMatchObject({ attributes: { "cloister.owner": "w1999" }, spent: 1999, limit: 2000 });
    const after = await budgets.read(policyOf(["w1", "w1998"]), spending);
    expect(after.filter(({ limit }) => limit > 0)).toMatchObject([{ spent: 1998 }]);
  });
});

it("has dashboards as `npx tsx tools/dashboards/main.ts` writes them", () => {
  const files = readdirSync(join(checkout, "deploy/dashboards"));
  const written = files.map((file) => [file, JSON.parse(read(`deploy/dashboards/${file}`))]);
  expect(Object.fromEntries(written)).toEqual(
    Object.fromEntries(dashboards.map((each) => [`${each.name}.json`, grafanaModelOf(each)])),
  );
});

it("has promtool test every alert, and says what to do about each", async () => {
  const rules: Json[] = parse(read("deploy/alerts/cloister.rules.yaml")).groups[0].rules;
  const tests: Json[] = parse(read("deploy/alerts/cloister.test.yaml")).tests;
  expect(new Set(tests.map(({ name }) => name))).toEqual(new Set(rules.map(({ alert }) => alert)));
  for (const { alert, annotations } of rules) {
    expect(Object.keys(annotations), alert).toEqual(["summary", "description"]);
    expect(read("docs/telemetry.md")).toContain(`\`${alert.replace("Cloister", "")}\``);
  }
  const file = join(checkout, "deploy/alerts/cloister.test.yaml");
  expect((await promisify(execFile)(programPath("promtool"), ["test", "rules", file])).stdout).toContain("SUCCESS");
});

it("documents every metric", () => {
  const all = [...Object.values(counters), ...Object.values(gauges), ...Object.values(histograms).map(([row]) => row)];
  expect(all.map(([name]) => name).filter((name) => !read("docs/telemetry.md").includes(`\`${name}\``))).toEqual([]);
});
