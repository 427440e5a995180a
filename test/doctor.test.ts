import { existsSync } from "node:fs";
import { chmod, open, readFile, rename, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, it, onTestFinished, vi } from "vitest";
import { compose } from "../services/compose.ts";
import { loadConfig } from "../services/config/load.ts";
import { examineCell } from "../services/doctor/doctor.ts";
import { cloister, type TestCell, writeCell } from "./support/cell.ts";
import { emptyFabric, inside } from "./support/fabric.ts";
import { startIdentityProvider } from "./support/identity.ts";
import { mcpServer } from "./support/mcp.ts";
import { freePort, startNats, startPostgres, startRedis } from "./support/servers.ts";

async function written(...setup: Parameters<typeof writeCell>) {
  const cell = await writeCell(...setup);
  onTestFinished(() => cell.stop());
  return cell;
}

/** One line for each finding. */
async function examine(cell: TestCell) {
  const [parts, lines] = [compose(await loadConfig(cell.config), { brief: true }), [] as string[]];
  for await (const found of examineCell(parts))
    lines.push(
      ...found.map((each) => `${each.status} ${each.check}: ${each.message} ${"fix" in each ? each.fix : ""}`),
    );
  await parts.close();
  return lines.join("\n");
}

it("passes a sound cell and changes nothing, and finds weights that were altered or would not fit", async () => {
  const cell = await written({ models: { tiny: "tiny" } });
  const sound = await cloister(["doctor"], { env: { CLOISTER_CONFIG: cell.config } });
  expect(sound.stdout).toMatch(
    /ok +configuration.*ok +store.*ok +clock.*ok +model tiny: .* MB, on .*gpu.*Failures: 0/s,
  );
  expect([sound.status, existsSync(join(cell.folder, "data/keys"))]).toEqual([0, false]);

  await writeFile(
    cell.config,
    (await readFile(cell.config, "utf8")).replace("inference:", "inference:\n  memoryBudgetMb: 64"),
  );
  expect(await examine(cell)).toMatch(/fail model tiny: .*MB.*memoryBudgetMb/);
  // The weights may be a link to those that all tests share.
  const weights = join(cell.folder, "data/models/tiny/model.gguf");
  const { size } = await open(weights).then((file) => file.stat().finally(() => file.close()));
  await rm(weights);
  await open(weights, "w").then((file) => file.truncate(size).finally(() => file.close()));
  const { status, stdout } = await cell.run(["doctor", "--json"]);
  expect([status, JSON.parse(stdout).healthy]).toEqual([1, false]);
  expect(stdout).toMatch(/model\.gguf was altered/);
});

it("finds what is wrong with a store and its keys", async () => {
  const cell = await written();
  const [file, key] = [join(cell.folder, "data/cloister.db"), join(cell.folder, "data/keys/log.pem")];
  const change = (statement: string) => new Sqlite(file).exec(statement).close();
  await inside(cell, async ({ get }) => (await get("keys")).create({ user: "anna", workspace: "legal" }));
  expect(await examine(cell)).toMatch(/ok keys.*ok store: .* of 1 leaves/s);
  await chmod(key, 0o644);
  change("update leaves set at_ms = at_ms + 3600000");
  expect(await examine(cell)).toMatch(/warn keys: Anyone may read log.pem.*fail clock: .* behind the log's last leaf/s);
  await rename(key, `${key}.away`);
  expect(await examine(cell)).toMatch(/fail store: No key .* backup/);
  await rename(`${key}.away`, key);
  change("delete from kysely_migration where name = '015-instructions'");
  expect(await examine(cell)).toMatch(/warn store: An older Cloister/);
  change("insert into kysely_migration values ('999-later', '')");
  expect(await examine(cell)).toMatch(/fail store: A newer Cloister/);
  await writeFile(file, (await readFile(file)).fill(7, 8192, 40_960));
  expect(await examine(cell)).toMatch(/fail store: .* is damaged. Restore/);
  await rm(file);
  vi.stubEnv("OTEL_METRICS_EXPORTER", "promethus");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await examine(cell)).toMatch(/fail telemetry: .* promethus.*warn store: .* no log, though/s);
});

it("asks providers, tool servers and the identity provider, and no vendor of a sovereign cell", async () => {
  const asked: string[] = [];
  const vendor = createServer(({ url, headers }, response) => {
    asked.push(`${url}`);
    if (url === "/site/models") return void response.writeHead(200, { "content-type": "text/html" }).end("<p>Sign in");
    response.writeHead(headers.authorization === "Bearer right" ? 200 : 401, {
      date: new Date(Date.now() + 60_000).toUTCString(),
    });
    response.end(JSON.stringify({ data: [{ id: "listed" }] }));
  });
  const [port, identity, mail] = [
    await freePort(),
    await startIdentityProvider({}),
    mcpServer("mail", [{ name: "send" }]),
  ];
  vendor.listen(port, "127.0.0.1");
  onTestFinished(async () => void (await Promise.all([vendor.close(), identity.close(), mail.close()])));
  Object.assign(process.env, { RIGHT: "right", WRONG: "wrong" }, identity.env);
  const provider = (name: string, more: object) => ({
    name,
    kind: "openai",
    url: `http://127.0.0.1:${port}/${name}`,
    selfHosted: true,
    ...more,
  });
  const providers = [
    provider("good", { apiKeyEnv: "RIGHT" }),
    provider("other", { apiKeyEnv: "RIGHT" }),
    provider("refusing", { apiKeyEnv: "WRONG" }),
    provider("site", {}),
    provider("keyless", { apiKeyEnv: "UNSET" }),
    provider("down", { url: `http://127.0.0.1:${await freePort()}` }),
    provider("vendor", { selfHosted: false }),
  ];
  const models = [
    { name: "listed", provider: "good" },
    { name: "mistyped", provider: "other" },
  ];
  const gone = { name: "gone", command: "./no-such-program", selfHosted: true, identity: "shared" };
  const cell = await written({ cell: { providers, models, oidc: identity.oidc, toolServers: [mail.entry, gone] } });
  await inside(cell, ({ get }) => get("store"));
  const found = await examine(cell);
  for (const line of [
    /ok provider good/,
    /warn provider other: It does not list mistyped/,
    /fail provider refusing: It rejects .* WRONG/,
    /fail provider site: .* web page/,
    /fail provider keyless: .* UNSET/,
    /fail provider down: .*ECONNREFUSED/,
    /warn provider vendor: .* never called/,
    /ok oidc/,
    /ok tools: mail/,
    /fail tools: gone/,
    /warn clock: This clock is \d+ s behind the provider good/,
  ])
    expect(found).toMatch(line);
  expect(asked.sort()).toEqual(["/good/models", "/other/models", "/refusing/models", "/site/models"]);
});

it("checks PostgreSQL and Redis, and prints neither URL", async () => {
  const servers = await Promise.all([startPostgres(), startRedis()]);
  const stop = async () => void (await Promise.all(servers.map((server) => server.stop())));
  onTestFinished(stop);
  Object.assign(process.env, { DATABASE: servers[0].url, CACHE: servers[1].url });
  const cell = await written({ cell: { store: { postgresEnv: "DATABASE", redisEnv: "CACHE" } } });
  expect(await examine(cell)).toMatch(/ok store: .* no log yet.*ok redis.*ok clock: .*PostgreSQL, Redis/s);
  await inside(cell, ({ get }) => get("store"));
  expect(await examine(cell)).toMatch(/ok store: .* this cell's log/);
  await stop();
  const found = await examine(cell);
  expect(found).toMatch(/fail store: .*DATABASE.*fail redis: .*CACHE/s);
  expect(found).not.toContain("://");
});

it("follows a cell from before its enrolment into its fabric", async () => {
  const [fabric, plain] = [await emptyFabric(), await startNats("")];
  onTestFinished(async () => void (await Promise.all([fabric.stop(), plain.stop()])));
  const [lost, early, first, second] = [
    await fabric.write("eu-3", { cell: { fabric: { nats: [`nats://127.0.0.1:${await freePort()}`] } } }),
    await fabric.write("eu-4", { cell: { fabric: { nats: [plain.url] } } }),
    await fabric.enroll("eu-1"),
    await fabric.enroll("eu-2"),
  ];
  expect(await Promise.all([lost, early, first].map(examine))).toEqual([
    expect.stringMatching(/fail keys: .* not enrolled.*fail nats: Cannot connect/s),
    expect.stringMatching(/fail nats: .* no JetStream/),
    expect.stringMatching(/warn keys: The root's certificate .* expires.*fail nats: .* no policy/s),
  ]);
  await fabric.apply({}, first);
  await second.start();
  await expect
    .poll(() => examine(first), { timeout: 60_000 })
    .toMatch(/ok nats: .* heard: eu-2.*ok clock: .* the cell eu-2/s);
});
