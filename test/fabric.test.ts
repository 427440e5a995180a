import { readdir, readFile } from "node:fs/promises";
import { createServer, type Server as HttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Receipt } from "../cells/proof/receipt.ts";
import { verifyBundle } from "../cells/proof/verify.ts";
import { eventually, legal, type TestCell } from "./support/cell.ts";
import { startFabric, type TestFabric } from "./support/fabric.ts";
import { type FakeVendor, type Json, startFakeVendor } from "./support/fake-vendor.ts";
import { modest } from "./support/models.ts";

let fabric: TestFabric<"eu-1" | "eu-2" | "us-1">;
let [eu1, eu2, us]: TestCell[] & Record<0 | 1 | 2, TestCell> = [] as never;
let vendor: FakeVendor;
let collector: HttpServer;
let listener: NatsConnection;
let open: string;
const overheard: Buffer[] = [];
const spans: Json[] = [];

const policy = {
  workspaces: [
    { ...legal, tier: "full" },
    { ...legal, id: "open", tier: "full", ingress: "any" },
  ],
};

beforeAll(async () => {
  vendor = await startFakeVendor();
  collector = createServer(async (request, response) => {
    const { resourceSpans } = (await json(request)) as Json;
    spans.push(...resourceSpans.flatMap(({ scopeSpans }: Json) => scopeSpans.flatMap((scope: Json) => scope.spans)));
    response.end("{}");
  });
  await new Promise<void>((listening) => collector.listen(0, "127.0.0.1", listening));
  const env = {
    VENDOR_KEY: "k",
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `http://127.0.0.1:${(collector.address() as AddressInfo).port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_BSP_SCHEDULE_DELAY: "50",
  };
  const providers = [
    {
      name: "vendor",
      kind: "openai",
      url: vendor.url,
      apiKeyEnv: "VENDOR_KEY",
      region: "eu",
      clearance: "internal",
      retries: 0,
    },
  ];
  fabric = await startFabric(
    {
      "eu-1": { models: { small: "tiny", embed: "embedder" }, cell: { models: [{ name: "small", ...modest }] }, env },
      "eu-2": { cell: { cell: { tier: "full" }, providers, models: [{ name: "frontier", provider: "vendor" }] }, env },
      "us-1": { cell: { cell: { tier: "full", clearance: "confidential" } }, env },
    },
    policy,
  );
  ({ "eu-1": eu1, "eu-2": eu2, "us-1": us } = fabric.cells);
  open = await fabric.createKey({ user: "anna", workspace: "open" }, us);
  listener = await connect({ servers: fabric.nats.url });
  listener.subscribe(">", {
    callback: (_, message) => void overheard.push(Buffer.from(message.subject), Buffer.from(message.data)),
  });
  await listener.flush();
});

afterAll(async () => {
  await listener?.close();
  await fabric?.stop();
  await vendor.close();
  collector.close();
});

const asOpen = () => ({ authorization: `Bearer ${open}` });

async function ask(cell: TestCell, model: string, content = "Say hello.", headers: Record<string, string> = asOpen()) {
  const response = await cell.post(
    "/v1/chat/completions",
    { model, messages: [{ role: "user", content }], max_tokens: 12, temperature: 0 },
    headers,
  );
  const body: Json = await response.json();
  return { response, body, code: body.error?.code, by: response.headers.get("x-cloister-cell") };
}

/** Fetched and checked through the US cell alone. */
async function receiptOf(response: Response) {
  const bundle = await us.json(`/v1/receipts/${response.headers.get("x-cloister-receipt")}`, open);
  return (verifyBundle(bundle, await us.json("/v1/trust")).statement as Receipt).predicate;
}

async function bytesUnder(folder: string) {
  const files = (await readdir(folder, { recursive: true, withFileTypes: true })).filter((entry) => entry.isFile());
  return Buffer.concat(
    await Promise.all(files.map((file) => readFile(join(file.parentPath, file.name)).catch(() => Buffer.alloc(0)))),
  );
}

describe("a cell outside the pin", () => {
  it("refuses with the right address, before it reads the body", async () => {
    const response = await us.post("/v1/chat/completions", "not JSON");
    expect([response.status, response.headers.get("location")]).toEqual([421, `${eu1.url}/`]);
    expect(await response.json()).toMatchObject({
      error: { code: "wrong_cell", message: expect.stringContaining(eu1.url) },
    });
    expect((await us.get("/v1/models")).status).toBe(421);
  });

  it("forwards with `ingress: any`, and keeps nothing; nor does NATS", async () => {
    const { response, body, by } = await ask(us, "small", "Repeat this: the zebracorn merger closes on Friday");
    const said: string = body.choices[0].message.content;
    expect([by, body.model, said.length > 12]).toEqual(["eu-1", "small", true]);
    const receipt = await receiptOf(response);
    expect(receipt).toMatchObject({ cell: "eu-1", forwardedBy: "us-1", outcome: "completed" });
    await listener.flush();
    const places = [
      await bytesUnder(us.folder),
      await bytesUnder(fabric.nats.folder),
      Buffer.concat(overheard),
      Buffer.from(us.logs),
    ];
    for (const bytes of places) {
      for (const secret of ["zebracorn", said.slice(0, 12), open.slice(-64)]) {
        for (const encoding of ["utf8", "base64", "hex"] as const)
          expect(bytes.includes(Buffer.from(secret).toString(encoding).slice(0, 12))).toBe(false);
      }
    }
    expect(places.map((bytes) => bytes.includes("us-1") || bytes.includes("eu-1"))).toEqual([true, true, true, true]);
    expect(Buffer.concat(overheard).includes("cloister.link.")).toBe(true);
  });

  it("serves the stock clients in each dialect, and lists the other cells' models", async () => {
    const openAi = new OpenAI({ baseURL: `${us.url}/v1`, apiKey: open });
    const anthropic = new Anthropic({ baseURL: us.url, apiKey: open });
    const messages = [{ role: "user" as const, content: "Count to five." }];
    expect((await openAi.models.list()).data.map(({ id }) => id).sort()).toEqual([
      "auto",
      "embed",
      "frontier",
      "small",
    ]);
    const chat = await openAi.chat.completions.stream({ model: "auto", messages, max_tokens: 8 }).finalChatCompletion();
    expect([chat.model, chat.choices[0]!.message.content]).toEqual(["small", expect.stringMatching(/\S/)]);
    expect((await openAi.responses.stream({ model: "frontier", input: "Echo" }).finalResponse()).output).toMatchObject([
      { content: [{ text: "Echo" }] },
    ]);
    expect(
      (await anthropic.messages.stream({ model: "frontier", messages, max_tokens: 9 }).finalMessage()).content,
    ).toMatchObject([{ text: "Count to five." }]);
    expect((await openAi.embeddings.create({ model: "auto", input: "A lease" })).data[0]!.embedding).toHaveLength(384);
    expect((await ask(us, "nothing")).code).toBe("model_not_found");
  });

  it("forwards nothing above its own clearance", async () => {
    expect(await ask(us, "small", "Hi", { ...asOpen(), "x-cloister-label": "secret" })).toMatchObject({
      code: "classification_refused",
      by: "us-1",
    });
    expect(await ask(us, "small", "SECRET\nHi")).toMatchObject({ code: "classification_refused", by: "us-1" });
    expect(await ask(us, "small", "CONFIDENTIAL\nHi")).toMatchObject({ code: undefined, by: "eu-1" });
  });

  it("carries 2 MB each way", async () => {
    const text = "the lease of the warehouse runs on. ".repeat(60_000);
    const { body } = await ask(us, "frontier", text);
    expect(body.choices[0].message.content === text).toBe(true);
  });

  it("cancels the vendor's call when its client hangs up", async () => {
    vendor.reply = () => ({ text: "One two three four five six", hangAfter: 3 });
    const left = new AbortController();
    const request = { model: "frontier", stream: true, messages: [{ role: "user", content: "Hi" }] };
    const response = await us.post("/v1/chat/completions", request, asOpen(), left.signal);
    left.abort();
    await eventually(() => vendor.requests.at(-1)!.aborted);
    expect(await eventually(() => receiptOf(response).catch(() => undefined))).toMatchObject({ outcome: "aborted" });
  });

  it("adds up a caller's usage over the cells", async () => {
    const usage = await us.json("/v1/usage?by=model", open);
    expect(usage.cells.sort()).toEqual(["eu-1", "eu-2", "us-1"]);
    expect(usage.groups.map(({ name }: Json) => name).sort()).toEqual(["embed", "frontier", "small"]);
  });
});

describe("a cell inside the pin", () => {
  it("hands a turn to the cell that has its model, but never past its own tier", async () => {
    expect(await ask(eu2, "small")).toMatchObject({ by: "eu-1" });
    const relayed = vendor.requests.length;
    expect((await ask(eu1, "frontier")).response.headers.get("x-cloister-route")).not.toBe("relay");
    expect(vendor.requests).toHaveLength(relayed);
  });

  it("borrows a local model when its vendor fails, in one trace across three cells", async () => {
    vendor.reply = () => ({ status: 500 });
    const trace = "4bf92f3577b34da6a3ce929d0e0e4736";
    const { response, body, by } = await ask(us, "frontier", "Hi", {
      ...asOpen(),
      traceparent: `00-${trace}-00f067aa0ba902b7-01`,
    });
    expect([by, body.model, response.headers.get("x-cloister-degraded")]).toEqual(["eu-2", "small", "true"]);
    expect((await receiptOf(response)).decisions).toMatchObject([
      {
        attempts: [
          { model: "frontier" },
          { model: "small@eu-1", route: "local", result: "answered", modelDigest: expect.any(String) },
        ],
      },
    ]);
    const traced = () => spans.filter(({ traceId }) => traceId === trace);
    await eventually(() => traced().length === 6);
    const parents = traced().map(({ name, parentSpanId }) => [
      name,
      traced().find(({ spanId }) => spanId === parentSpanId)?.name,
    ]);
    expect(parents.sort()).toEqual([
      ["chat frontier", "turn"],
      ["chat small@eu-1", "turn"],
      ["forward", "turn"],
      ["lend", "chat small@eu-1"],
      ["turn", undefined],
      ["turn", "forward"],
    ]);
  });

  it("borrows by name", async () => {
    const response = await eu2.post("/v1/embeddings", { model: "embed@eu-1", input: "A lease" });
    expect([response.status, response.headers.get("x-cloister-cell")]).toEqual([200, "eu-2"]);
    expect((await ask(eu2, "small@us-1")).code).toBe("model_not_found");
  });
});

it("a key made or revoked on one cell is so on all", async () => {
  const key = await eu1.createKey("ben");
  await eventually(async () => (await eu2.get("/v1/usage", key)).ok);
  expect((await us.run(["key", "revoke", key])).status).toBe(0);
  for (const cell of fabric.all) await eventually(async () => (await cell.get("/v1/usage", key)).status === 401);
});

it("refuses while no cell inside the pin lives, and works again when one returns", async () => {
  await Promise.all([eu1.signal("SIGKILL"), eu2.signal("SIGKILL")]);
  expect((await ask(us, "auto")).code).toBe("residency_unsatisfiable");
  await eventually(async () => (await ask(us, "auto", "Hi", {})).code === "residency_unsatisfiable");
  await eu1.start();
  await eventually(async () => (await ask(us, "auto")).by === "eu-1");
});
