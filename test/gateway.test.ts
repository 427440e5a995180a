import { request } from "node:http";
import { Ajv2020 } from "ajv/dist/2020.js";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { ModelEvent } from "../cells/turn/model.ts";
import { eventually, legal, type TestCell } from "./support/cell.ts";
import { eventsIn, noticeIn, user, verifiedReceipt } from "./support/receipts.ts";
import { finish, hello, type Script, text, usage } from "./support/scripted.ts";
import { startScriptedCell } from "./support/scripted-cell.ts";

const call = (index: number): ModelEvent[] => [
  { type: "tool_call", index, id: `call_${index}`, name: "look" },
  { type: "tool_arguments", index, text: '{"at":' },
  { type: "tool_arguments", index, text: `${index}}` },
];

const scripts: Record<string, Script> = {
  small: hello,
  "team/thinker": [[{ type: "thinking", text: "Hm." }, text("Yes"), usage(2), finish]],
  caller: [call(0), call(1), [usage(9), { type: "finish", reason: "tool_calls" }]],
  breaking: [[text("Hel")], "model_unavailable"],
  hanging: [[text("Hel"), usage(1)], "hang"],
  embedder: [],
};

const path = "/v1/chat/completions";
let cell: TestCell;
let scripted: Awaited<ReturnType<typeof startScriptedCell>>;

beforeAll(async () => {
  const workspaces = [legal, { ...legal, id: "abroad", residency: ["us"] }];
  scripted = await startScriptedCell(scripts, {
    cell: { http: { maxBodyMb: 2, publicUrl: "https://ai.example" } },
    policy: { workspaces },
  });
  cell = scripted.cell;
});

afterAll(() => scripted.close());

const keyOf = (name: string, more: object = {}) => scripted.keys.create({ user: name, workspace: "legal", ...more });
const as = (key: string) => ({ authorization: `Bearer ${key}` });

describe("chat completions", () => {
  it("accept what stock clients send", async () => {
    const calls = [{ id: "c1", type: "function", function: { name: "look", arguments: "{}" } }];
    const messages = [
      {
        role: "developer",
        content: [
          { type: "text", text: "Be" },
          { type: "text", text: "brief" },
        ],
      },
      { role: "assistant", content: null, tool_calls: calls, audio: null },
      { role: "tool", tool_call_id: "c1", content: "42" },
    ];
    const response = await cell.post(path, {
      model: "small",
      messages,
      max_completion_tokens: 5,
      n: 1,
      stop: null,
      novel: true,
    });
    expect(await response.json()).toMatchObject({ model: "small", choices: [{ message: { content: "Hello" } }] });
    const received = scripted.received.at(-1)!;
    expect(received.sampling.maxTokens).toBe(5);
    expect(received.messages).toMatchObject([
      { role: "system", parts: [{ text: "Be" }, { text: "brief" }] },
      { role: "assistant", parts: [{ type: "tool_call", id: "c1", name: "look" }] },
      { role: "tool", parts: [{ type: "tool_result", callId: "c1", text: "42" }] },
    ]);
    expect(response.headers.get("x-cloister-cell")).toBe("eu-1");
    expect(response.headers.get("x-cloister-route")).toBe("local");
  });

  it("stream two tool calls with their own indexes, and each id once", async () => {
    const chunks = eventsIn(await (await cell.post(path, user("Hi", { model: "caller", stream: true }))).text());
    const deltas = chunks.flatMap(({ choices }) => choices[0].delta.tool_calls ?? []);
    expect(deltas.map(({ index, id }) => [index, id].join(""))).toEqual(["0call_0", "0", "0", "1call_1", "1", "1"]);
    expect(chunks.at(-1).choices[0].finish_reason).toBe("tool_calls");
    const client = new OpenAI({ baseURL: `${cell.url}/v1`, apiKey: cell.key });
    const { tool_calls } = await client.chat.completions
      .stream({ model: "caller", messages: [{ role: "user", content: "Hi" }] })
      .finalMessage();
    expect(tool_calls).toMatchObject([
      { function: { arguments: '{"at":0}' } },
      { function: { arguments: '{"at":1}' } },
    ]);
  });

  it("end with one usage chunk, if asked", async () => {
    const stream = await (
      await cell.post(path, user("Hi", { stream: true, stream_options: { include_usage: true } }))
    ).text();
    expect(eventsIn(stream).filter((chunk) => chunk.usage)).toEqual([eventsIn(stream).at(-1)]);
    expect(eventsIn(stream).at(-1)).toMatchObject({ choices: [], usage: { total_tokens: 9 } });
    expect(stream.endsWith("data: [DONE]\n\n")).toBe(true);
  });

  it("end a broken stream with a notice, and never as done", async () => {
    const response = await cell.post(path, user("Hi", { model: "breaking", stream: true }));
    const stream = await response.text();
    expect(eventsIn(stream).at(-1).error.code).toBe("model_unavailable");
    expect(stream).not.toContain("[DONE]");
    expect(await verifiedReceipt(cell, response)).toMatchObject({ outcome: "failed" });
  });

  it("give a receipt to a client that hangs up", async () => {
    const controller = new AbortController();
    const response = await cell.post(path, user("Hi", { model: "hanging", stream: true }), {}, controller.signal);
    controller.abort();
    await eventually(async () => (await cell.get(`/v1/receipts/${response.headers.get("x-cloister-receipt")}`)).ok);
    expect(await verifiedReceipt(cell, response)).toMatchObject({ outcome: "aborted", usage: { outputTokens: 1 } });
  });

  it("limit one key to 256 turns at once, and only count the refusal", async () => {
    const [controller, key] = [new AbortController(), await keyOf("anna")];
    await Promise.all(
      Array.from({ length: 256 }, () =>
        cell.post(path, user("Hi", { model: "hanging", stream: true }), as(key), controller.signal),
      ),
    );
    const refused = await cell.post(path, user("Hi"), as(key));
    expect(await noticeIn(refused)).toMatchObject({ status: 429, code: "rate_limited" });
    expect(refused.headers.has("x-cloister-receipt")).toBe(false);
    expect((await cell.post(path, user("Hi"))).status).toBe(200);
    controller.abort();
    await eventually(async () => (await cell.post(path, user("Hi"), as(key))).ok);
  });
});

describe("bad input", () => {
  const image = [{ type: "image_url", image_url: { url: "data:image/png;base64,AA==" } }];
  it.each([
    ["malformed JSON", '{"model":', 400, "invalid_request", /not JSON/],
    ["no body", "", 400, "invalid_request", /not JSON/],
    ["bytes that are not UTF-8", Uint8Array.of(0x22, 0xff, 0x22), 400, "invalid_request", /UTF-8/],
    ["10,000 levels", `{"a":${"[".repeat(10_000)}${"]".repeat(10_000)}}`, 400, "invalid_request", /nested/],
    ["a million values", `[${"0,".repeat(1e6)}0]`, 413, "too_large", /values/],
    ["100 MB", new Uint8Array(100 * 2 ** 20), 413, "too_large", /2 MB/],
    ["a wrong part", user([{ type: "text", text: 1 }]), 400, "invalid_request", /^messages\[0\].content\[0\].text/],
    ["n", user("Hi", { n: 2 }), 400, "invalid_request", /^n: not supported/],
    ["logprobs", user("Hi", { logprobs: true }), 400, "invalid_request", /^logprobs: not supported/],
    ["a missing tool", user("Hi", { tool_choice: "required" }), 400, "invalid_request", /there are none/],
    ["an image", user(image), 400, "unsupported_attachment", /image/],
    [
      "a document as an image",
      user([{ type: "image_url", image_url: { url: "data:text/plain,Hi" } }]),
      400,
      "unsupported_attachment",
      /is not one/,
    ],
    [
      "a UTF-16 file",
      user([{ type: "file", file: { file_data: "data:text/plain;base64,SABpAA==" } }]),
      400,
      "unsupported_attachment",
      /not UTF-8/,
    ],
    ["an embedder", user("Hi", { model: "embedder" }), 400, "invalid_request", /not a chat model/],
    ["an unknown model", user("Hi", { model: "gpt" }), 404, "model_not_found", /no model/],
  ])("refuses %s, with a receipt", async (_, body, status, code, message) => {
    const response = await cell.post(path, body);
    expect(await noticeIn(response)).toMatchObject({
      status,
      code,
      message: expect.stringMatching(message),
      recovery: expect.any(String),
    });
    expect(await verifiedReceipt(cell, response)).toMatchObject({ outcome: "refused", notice: code });
  });

  it("takes a byte order mark, brackets in strings, and any content type", async () => {
    const body = `\ufeff${JSON.stringify(user(`\\"${"[".repeat(500)}\\`))}`;
    expect((await cell.post(path, body, { "content-type": "application/x-www-form-urlencoded" })).status).toBe(200);
  });

  it("stops reading a body of unknown length at the limit", async () => {
    const body = new Blob([new Uint8Array(3 * 2 ** 20)]).stream();
    const response = await fetch(cell.url + path, { method: "POST", headers: as(cell.key), body, duplex: "half" });
    expect(await noticeIn(response)).toMatchObject({ status: 413 });
  });

  it("refuses a pinned workspace before the body arrives", async () => {
    const headers = { ...as(await keyOf("anna", { workspace: "abroad" })), "content-length": 100 };
    const pending = request(cell.url + path, { method: "POST", headers }).on("error", () => {});
    const status = await new Promise((resolve) =>
      pending.on("response", ({ statusCode }) => resolve(statusCode)).flushHeaders(),
    );
    pending.destroy();
    expect(status).toBe(503);
  });
});

describe("keys", () => {
  it("are needed, in either header, until they expire", async () => {
    const refused = await cell.post(path, user("Hi"), { authorization: "" });
    expect(await noticeIn(refused)).toMatchObject({ status: 401, code: "unauthenticated" });
    expect(refused.headers.has("x-cloister-receipt")).toBe(false);
    expect((await cell.post(path, user("Hi"), { authorization: "", "x-api-key": cell.key })).status).toBe(200);
    expect((await cell.get("/v1/models", await keyOf("anna", { lifetimeMs: -1 }))).status).toBe(401);
    expect((await cell.get("/v1/models", await keyOf("eve"))).status).toBe(403);
  });

  it("reach only their own user's receipts and usage", async () => {
    const ben = await keyOf("ben", { agent: "triage" });
    const response = await cell.post(path, user("Hi"), {
      ...as(ben),
      "x-cloister-session": "s1",
      "x-cloister-agent": "other",
    });
    expect((await cell.get(`/v1/receipts/${response.headers.get("x-cloister-receipt")}`)).status).toBe(404);
    expect(await cell.json("/v1/usage?by=agent&session=s1", ben)).toMatchObject({
      turns: 1,
      inputTokens: 7,
      outputTokens: 2,
      groups: [{ name: "triage" }],
    });
    expect(await cell.json("/v1/usage?to=2000-01-01", ben)).toMatchObject({ turns: 0 });
    expect((await cell.get("/v1/usage?scope=workspace", ben)).status).toBe(403);
    expect((await cell.json("/v1/usage?scope=workspace&by=user")).groups).toContainEqual(
      expect.objectContaining({ name: "ben", turns: 1 }),
    );
  });
});

it("answers as its OpenAPI document says", async () => {
  const { paths, components, servers } = await cell.json("/openapi.json", "");
  expect(servers).toEqual([{ url: "https://ai.example" }]);
  const ajv = new Ajv2020({ validateFormats: false });
  const check = (content: Record<string, { schema: object }>, value: unknown, type = "application/json") =>
    expect(ajv.validate(content[type]!.schema, value) || ajv.errorsText()).toBe(true);
  const contentOf = (name: string) => (paths[name].post ?? paths[name].get).responses[200].content;

  for (const model of ["small", "team/thinker", "caller"]) {
    check(contentOf(path), await (await cell.post(path, user("Hi", { model }))).json());
    const stream = await cell.post(path, user("Hi", { model, stream: true, stream_options: { include_usage: true } }));
    for (const chunk of eventsIn(await stream.text())) check(contentOf(path), chunk, "text/event-stream");
  }
  const embedded = await cell.post("/v1/embeddings", { model: "auto", input: ["a", "b"] });
  check(contentOf("/v1/embeddings"), await embedded.json());
  check(contentOf("/v1/receipts/{id}"), await cell.json(`/v1/receipts/${embedded.headers.get("x-cloister-receipt")}`));
  check(contentOf("/v1/models/{id}"), await cell.json("/v1/models/team/thinker"));
  for (const name of ["/v1/models", "/v1/usage", "/v1/trust", "/healthz", "/readyz"])
    check(contentOf(name), await cell.json(name));
  check(components.responses.notice.content, await cell.json("/v1/nothing"));
});
