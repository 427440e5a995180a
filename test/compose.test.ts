import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { withCell } from "../services/cli/cell.ts";
import { disagreements } from "../services/config/agreement.ts";
import { loadConfig } from "../services/config/load.ts";
import { version } from "../services/config/version.ts";
import { exportersOf } from "../services/telemetry/export.ts";
import { checkout, cliPath } from "./support/cell.ts";
import type { Json } from "./support/fake-vendor.ts";
import { testModel } from "./support/models.ts";
import { programPath, startNats } from "./support/servers.ts";

const run = promisify(execFile);
const folder = join(checkout, "deploy/compose");
const read = (file: string) => readFileSync(join(folder, file), "utf8");
const yaml = (file: string): Json => parse(read(file), { merge: true });
const { services, volumes } = yaml("compose.yaml");
const cells = ["eu-1", "eu-2", "us-1"];
const mountsOf = (name: string): [string, string][] => services[name].volumes.map((mount: string) => mount.split(":"));

/** The services that `name` waits for, in the order that they run, and then itself. */
const inOrder = (name: string): string[] => [...Object.keys(services[name].depends_on ?? {}).flatMap(inOrder), name];

it("mounts what exists, publishes only on loopback, and keeps the root key from serving cells", () => {
  for (const [name, { ports = [] }] of Object.entries<Json>(services)) {
    for (const [source] of mountsOf(name))
      expect(source in volumes || existsSync(join(folder, source)), source).toBe(true);
    for (const port of ports) expect(port).toMatch(/^127\.0\.0\.1:/);
  }
  for (const cell of cells) {
    expect(mountsOf(cell).map(([source]) => source)).toEqual([cell, `./cells/${cell}.yaml`]);
    expect(services[cell].image).toContain(`:-${version}}`);
    const { listen, publicUrl } = yaml(`cells/${cell}.yaml`).http;
    expect(services[cell].ports).toEqual([`${new URL(publicUrl).host}:${listen.split(":")[1]}`]);
  }
});

it("joins up its telemetry", async () => {
  const { environment } = services["eu-1"];
  const portOf = (address: string) => address.split(":").at(-1);
  const [collector, tempo] = [yaml("collector.yaml"), yaml("tempo.yaml")];
  expect([exportersOf("TRACES", environment), exportersOf("METRICS", environment)]).toEqual([["otlp"], ["prometheus"]]);
  expect(environment.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT).toBe(
    `http://collector:${portOf(collector.receivers.otlp.protocols.http.endpoint)}/v1/traces`,
  );
  expect(collector.exporters.otlp.endpoint).toBe(
    `tempo:${portOf(tempo.distributor.receivers.otlp.protocols.grpc.endpoint)}`,
  );
  expect(yaml("grafana/datasources.yaml").datasources).toMatchObject([
    { type: "prometheus", url: `http://prometheus:${portOf(services.prometheus.ports[0])}` },
    { type: "tempo", url: `http://tempo:${tempo.server.http_listen_port}` },
  ]);
  expect(mountsOf("grafana")).toContainEqual([
    "../dashboards",
    yaml("grafana/dashboards.yaml").providers[0].options.path,
    "ro",
  ]);
  expect(yaml("prometheus.yaml").scrape_configs[0].static_configs[0].targets).toEqual(
    cells.map((cell) => `${cell}:9464`),
  );
  const { stdout } = await run(programPath("promtool"), ["check", "config", join(folder, "prometheus.yaml")]);
  expect(stdout).toMatch(/\d+ rules found/);
});

it("enrols its cells by its own steps, with folders in place of volumes, and can do so again", async () => {
  const nats = await startNats(read("nats.conf").replace("/data", "data"));
  const scratch = await mkdtemp(join(tmpdir(), "cloister-compose-"));
  onTestFinished(async () => {
    await nats.stop();
    await rm(scratch, { recursive: true, force: true });
  });
  await writeFile(join(scratch, "cloister"), `#!/bin/sh\nexec "${process.execPath}" "${cliPath}" "$@"\n`, {
    mode: 0o755,
  });
  for (const volume of Object.keys(volumes)) await mkdir(join(scratch, volume));
  for (const cell of cells) {
    const text = read(`cells/${cell}.yaml`).replace("/data", join(scratch, cell)).replace("nats://nats:4222", nats.url);
    await writeFile(join(scratch, `${cell}.yaml`), text);
  }
  // The smallest real model: nothing here loads it.
  const weights = (await testModel("embedder")).bundle.folder;
  const model = join(weights, readdirSync(weights).find((file) => file.endsWith(".gguf"))!);

  async function step(name: string) {
    const outside = (path: string) => {
      const [source, target] = mountsOf(name).find(([, mounted]) => path.startsWith(mounted)) ?? [];
      if (!source) return path;
      const copied = source in volumes || source.startsWith("./cells/");
      return path.replace(target!, copied ? join(scratch, source.replace("./cells/", "")) : join(folder, source));
    };
    const { entrypoint, command, environment } = services[name];
    const [program, ...args] = [...entrypoint, ...command].map(outside);
    const env = {
      PATH: `${scratch}:${process.env.PATH}`,
      HOME: scratch,
      MODEL: model,
      CLOISTER_CONFIG: outside(environment.CLOISTER_CONFIG),
    };
    return (await run(program!, args, { env })).stdout;
  }
  const steps = inOrder("eu-1").filter((name) => services[name].entrypoint);
  for (const name of steps) await step(name);
  for (const name of steps.slice(0, -1)) expect(await step(name), name).toBe("");

  const found = [];
  for (const cell of cells) {
    const config = await loadConfig(join(scratch, `${cell}.yaml`));
    const settled = await withCell({ ...config, logLevel: "error" }, async ({ get }) => {
      const { document, workspaces } = (await get("policy")).current;
      const models = (await get("modelSettings")).map(({ name }) => name);
      return [models, workspaces.get("legal")?.homes.workspace, disagreements(config, document)];
    });
    found.push(settled);
  }
  expect(found).toEqual([
    [["small"], "eu-1", []],
    [["small"], "eu-1", []],
    [[], "eu-1", []],
  ]);
});
