import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile, rename, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { Ajv } from "ajv";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { cloister, eventually, legal, startCell, type TestCell } from "./support/cell.ts";
import { everythingWritten, noticeIn, user, verifiedReceipt } from "./support/receipts.ts";

const path = "/v1/chat/completions";
const planted = "zanzibar-quokka";
const exported: { path: string; body: string }[] = [];
const collector = createServer(async (request, response) => {
  exported.push({ path: request.url!, body: Buffer.concat(await request.toArray()).toString() });
  response.end("{}");
});

let cell: TestCell;
let client: OpenAI;

beforeAll(async () => {
  await once(collector.listen(0, "127.0.0.1"), "listening");
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as AddressInfo).port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
  };
  const models = [{ name: "small", contextTokens: 1024, sequences: 2, device: "cpu", preload: true }];
  cell = await startCell({ models: { small: "small", embedder: "embedder" }, cell: { models }, env });
  client = new OpenAI({ baseURL: `${cell.url}/v1`, apiKey: cell.key, maxRetries: 0 });
});

afterAll(async () => {
  await cell.stop();
  collector.close();
});

it("preloads a model with its configured settings", async () => {
  const [line] = await eventually(() => cell.logs.match(/.*"model loaded".*/));
  expect(JSON.parse(line)).toMatchObject({ model: "small", device: "cpu", sequences: 2, contextTokens: 1024 });
});

describe("the stock OpenAI client", () => {
  it("streams an answer", async () => {
    const messages = [{ role: "user" as const, content: "What is the capital of France?" }];
    const pieces: string[] = [];
    for await (const chunk of await client.chat.completions.create({
      model: "auto",
      messages,
      temperature: 0,
      max_tokens: 30,
      stream: true,
    })) {
      pieces.push(chunk.choices[0]?.delta.content ?? "");
    }
    expect(pieces.join("")).toContain("Paris");
    expect(pieces.filter(Boolean).length).toBeGreaterThan(2);
  });

  it("runs a two-step tool loop", async () => {
    const cities: string[] = [];
    const parameters = {
      type: "object" as const,
      properties: { city: { type: "string" as const } },
      required: ["city"],
    };
    const weather = ({ city }: { city: string }) => {
      cities.push(city);
      return { celsius: 23, sky: "sunny" };
    };
    const runner = client.chat.completions.runTools({
      model: "small",
      temperature: 0,
      max_tokens: 100,
      messages: [{ role: "user", content: "What is the weather in Lisbon right now?" }],
      tools: [
        {
          type: "function",
          function: {
            name: "get_weather",
            description: "The current weather in a city",
            parameters,
            parse: JSON.parse,
            function: weather,
          },
        },
      ],
    });
    expect(await runner.finalContent()).toMatch(/23|sunny/);
    expect(cities).toEqual([expect.stringContaining("Lisbon")]);
  });

  it("gets JSON that fits a schema", async () => {
    const properties = {
      name: { type: "string", maxLength: 30 },
      age: { type: "integer", minimum: 0, maximum: 120 },
      role: { enum: ["nurse", "doctor"] },
    };
    const schema = { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
    const { choices } = await client.chat.completions.create({
      model: "small",
      messages: [{ role: "user", content: "Ines, 41, is a nurse. Describe her." }],
      response_format: { type: "json_schema", json_schema: { name: "person", schema, strict: true } },
    });
    expect(new Ajv().validate(schema, JSON.parse(choices[0]!.message.content!))).toBe(true);
  });

  it("embeds, so that like texts are near", async () => {
    const { data } = await client.embeddings.create({
      model: "embedder",
      input: ["a small dog", "a puppy", "tax law"],
    });
    const near = (other: number) =>
      data[0]!.embedding.reduce((sum, value, at) => sum + value * data[other]!.embedding[at]!, 0);
    expect(data[0]!.embedding).toHaveLength(384);
    expect(near(1)).toBeGreaterThan(near(2) + 0.3);
  });

  it("is told of a prompt longer than the context", async () => {
    const messages = [{ role: "user" as const, content: "word ".repeat(2000) }];
    await expect(client.chat.completions.create({ model: "small", messages, stream: true })).rejects.toMatchObject({
      status: 400,
      code: "context_length_exceeded",
    });
  });
});

describe("beside a running cell", () => {
  it("a key is made and revoked", async () => {
    const key = await cell.createKey("ben");
    expect((await cell.get("/v1/usage", key)).status).toBe(200);
    expect((await cell.run(["key", "revoke", key])).status).toBe(0);
    expect((await cell.get("/v1/usage", key)).status).toBe(401);
    expect((await cell.run(["key", "list"])).stdout).toMatch(/legal +ben .* revoked/);
    expect(await cell.run(["key", "create", "--user", "ana", "--workspace", "legal"])).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining("nearest is anna"),
    });
  });

  it("chat reads a pipe, and its receipt verifies offline", async () => {
    const asked = await cell.run(
      ["chat", "What colour is the door?", "--json", "--no-history", "--max-tokens", "5"],
      `CONFIDENTIAL\r\nThe ${planted} door is green.`,
    );
    const [bundle, trust] = ["bundle.json", "trust.json"].map((name) => join(cell.folder, name)) as [string, string];
    const fetched = await cell.json(`/v1/receipts/${JSON.parse(asked.stdout).receipt}`);
    await writeFile(trust, await (await fetch(`${cell.url}/v1/trust`)).text());
    await writeFile(bundle, `\ufeff${JSON.stringify(fetched, null, 2).replaceAll("\n", "\r\n")}`);
    expect(await cloister(["verify", bundle, "--trust", trust])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("confidential by a marking"),
    });
    await writeFile(bundle, JSON.stringify(fetched).replace("legal", "legbl"));
    expect(await cloister(["verify", bundle, "--trust", trust])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("not in the signed log"),
    });
  });

  it("chat calls it by URL, and fails with the notice", async () => {
    const asked = await cloister(["chat", "Hi", "--url", cell.url, "--model", "gpt"], {
      env: { CLOISTER_KEY: cell.key },
    });
    expect(asked).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("model_not_found") });
  });

  it("a second cell stops, on its folder or on its port", async () => {
    expect(await cell.run(["serve"])).toMatchObject({ status: 1, stderr: expect.stringContaining("already running") });
    const other = join(cell.folder, "other.yaml");
    await writeFile(other, `cell: { id: b, dataDir: ./other }\nhttp: { listen: "${new URL(cell.url).host}" }`);
    expect(await cloister(["serve", "--config", other])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("the port is in use"),
    });
  });

  it("a broken policy is rejected, and a sound one adopted", async () => {
    const file = join(cell.folder, "policy.yaml");
    await writeFile(`${file}.new`, (await readFile(file, "utf8")).replace("tier: sovereign", "teir: off"));
    await rename(`${file}.new`, file);
    await eventually(() => /policy.yaml:\d+: workspaces\[0\].teir.*policy rejected/.test(cell.logs));
    expect((await cell.get("/v1/models")).status).toBe(200);

    await cell.writePolicy({ workspaces: [{ ...legal, tier: "off" }] });
    await eventually(async () => (await cell.get("/v1/models")).status === 403);
    const refused = await cell.post(path, user("Hi"));
    expect(await noticeIn(refused)).toMatchObject({ code: "ai_off" });
    expect(await verifiedReceipt(cell, refused)).toMatchObject({ decisions: [{ kind: "admission" }] });
    await cell.writePolicy();
    await eventually(async () => (await cell.get("/v1/models")).ok);
  });
});

it("drains on Ctrl-C, and has exported one span for a round-trip and no content", async () => {
  const traceId = "ab".repeat(16);
  const headers = {
    traceparent: `00-${traceId}-${"cd".repeat(8)}-01`,
    tracestate: `a=${planted}`,
    "x-cloister-label": "secret",
  };
  await cell.post(path, `{"${planted}`);
  await cell.post(path, user("Hi", { model: planted }));
  await cell.get(`/${planted}`);
  const response = await cell.post(
    path,
    user(`Repeat ten times: ${planted}`, { stream: true, max_tokens: 60 }),
    headers,
  );
  const [stream, status] = await Promise.all([response.text(), cell.signal("SIGINT")]);
  expect([stream.endsWith("[DONE]\n\n"), status]).toEqual([true, 0]);

  const spans = exported
    .filter((each) => each.path === "/v1/traces")
    .flatMap(({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans)
    .filter((span) => span.traceId === traceId);
  expect(spans).toMatchObject([{ name: "chat small" }, { name: "turn" }]);
  const attributes = spans[0].attributes.map(({ key, value }: { key: string; value: object }) => [
    key,
    Object.values(value)[0],
  ]);
  expect(Object.fromEntries(attributes)).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.usage.output_tokens": expect.any(Number),
    "cloister.runtime": "llama.cpp",
    "cloister.degraded": false,
    "cloister.cell": "eu-1",
    "cloister.label": "secret",
  });
  const all = exported.map(({ body }) => body).join("");
  for (const metric of [
    "gen_ai.client.token.usage",
    "gen_ai.client.operation.duration",
    "cloister.inference.queue.wait",
  ])
    expect(all).toContain(metric);
  for (const secret of [planted, cell.key]) expect(all + (await everythingWritten(cell))).not.toContain(secret);
  for (const line of cell.logs.trim().split("\n")) expect(JSON.parse(line)).toHaveProperty("level");
});

it("answers chat and reports usage with no cell running, and then over TLS", async () => {
  const { stdout } = await cell.run(["chat", "--user", "ben", "--json", "--max-tokens", "4"], "Hi");
  expect(JSON.parse(stdout)).toMatchObject({ model: "small", route: "local" });
  expect((await cell.run(["receipt", JSON.parse(stdout).receipt])).stdout).toContain("completed");
  expect((await cell.run(["usage", "--by", "user"])).stdout).toMatch(/^ben +1 /m);

  const options =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=cell -keyout tls.key -out tls.crt";
  execFileSync("openssl", options.split(" "), { cwd: cell.folder, stdio: "ignore" });
  await writeFile(
    cell.config,
    (await readFile(cell.config, "utf8"))
      .replace("preload: true", "preload: false")
      .replace("http:\n", "http:\n  tls: { cert: tls.crt, key: tls.key }\n"),
  );
  await cell.start();
  expect(cell.url).toMatch(/^https:/);
  expect((await cell.run(["chat", "Hi", "--model", "gpt"])).stderr).toContain("model_not_found");
  expect((await cloister(["chat", "Hi", "--url", cell.url], { env: { CLOISTER_KEY: cell.key } })).stderr).toContain(
    "self-signed",
  );
});
