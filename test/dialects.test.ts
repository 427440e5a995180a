import Anthropic from "@anthropic-ai/sdk";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Delta, ModelEvent } from "../cells/turn/model.ts";
import { BlockStream } from "../services/gateway/blocks.ts";
import type { TestCell } from "./support/cell.ts";
import { eventsIn, noticeIn, user, verifiedReceipt } from "./support/receipts.ts";
import { finish, hello, type Script, text, usage } from "./support/scripted.ts";
import { startScriptedCell } from "./support/scripted-cell.ts";

const open = (index: number): Delta => ({ type: "tool_call", index, id: `call_${index}`, name: "look" });
const more = (index: number, text: string): Delta => ({ type: "tool_arguments", index, text });
const think = (text: string, signature?: string): ModelEvent => ({ type: "thinking", text, signature });
const called: ModelEvent = { type: "finish", reason: "tool_calls" };

const scripts: Record<string, Script> = {
  small: hello,
  thinker: [
    [think(""), think("H"), think("m."), think("", "sig1"), think("", "sig2")],
    [text("Yes"), { type: "usage", usage: { inputTokens: 10, cachedTokens: 4, outputTokens: 3 } }, finish],
  ],
  caller: [
    [text("Looking."), open(0), more(0, '{"at":'), open(1)],
    [more(1, '{"at":'), more(0, "0}"), more(1, "1}"), open(2), usage(9), called],
  ],
  cut: [[open(0), more(0, '{"at":"so'), usage(5), { type: "finish", reason: "length" }]],
  stopped: [[text("a"), { type: "finish", reason: "stop", stopSequence: "END" }]],
  filtered: [[{ type: "finish", reason: "content_filter" }]],
  json: [[text('{"ok":'), text("true}"), finish]],
  breaking: [[text("Hel")], "model_unavailable"],
};

let scripted: Awaited<ReturnType<typeof startScriptedCell>>;
let cell: TestCell;
let openai: OpenAI;
let anthropic: Anthropic;

beforeAll(async () => {
  scripted = await startScriptedCell(scripts);
  cell = scripted.cell;
  openai = new OpenAI({ baseURL: `${cell.url}/v1`, apiKey: cell.key, maxRetries: 0 });
  anthropic = new Anthropic({ baseURL: cell.url, apiKey: cell.key, maxRetries: 0 });
});

afterAll(() => scripted.close());

const received = () => scripted.received.at(-1)!;
const streamed = async (path: string, body: object) =>
  eventsIn(await (await cell.post(path, { ...body, stream: true })).text());
const hi = [{ role: "user" as const, content: "Hi" }];
const schema = { type: "object" as const, properties: { ok: { type: "boolean" } } };
const signed = [
  { type: "thinking", text: "Hm.", signature: "sig1" },
  { type: "thinking", text: "", signature: "sig2" },
  { type: "text", text: "Yes" },
];

it("streams one whole block after another, however calls interleave", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(2), { minLength: 30, maxLength: 40 }), (order) => {
      const pending = [0, 1, 2].map((index) => [
        open(index),
        ...[...`{"a":${index}}`].map((piece) => more(index, piece)),
      ]);
      const events = [...order.flatMap((index) => pending[index]!.splice(0, 1)), ...pending.flat()];
      const stream = new BlockStream({ open: () => "<", more: (text) => text, close: () => ">" });
      const expected = events.map((event) => (event.type === "tool_call" ? `<{"a":${event.index}}>` : ""));
      expect(events.map((event) => stream.add(event)).join("") + stream.end()).toBe(expected.join(""));
    }),
  );
});

it("holds back no call that follows a finished one", () => {
  const stream = new BlockStream({ open: () => "<", more: (text) => text, close: () => ">" });
  expect([open(0), more(0, "{}"), open(1), more(1, "{")].map((event) => stream.add(event))).toEqual([
    "<",
    "{}",
    "><",
    "{",
  ]);
});

describe("chat completions", () => {
  it("carry signed thinking out and back, streamed or not", async () => {
    const ask = { model: "thinker", messages: hi };
    const whole = (await openai.chat.completions.create(ask)).choices[0]!.message;
    for (const message of [whole, await openai.chat.completions.stream(ask).finalMessage()]) {
      await openai.chat.completions.create({ model: "small", messages: [...hi, message, ...hi] });
      expect(received().messages[1]!.parts).toEqual(signed);
    }
    const thoughts = (await streamed("/v1/chat/completions", ask)).flatMap(
      ({ choices }) => choices[0].delta.reasoning_content ?? [],
    );
    expect(thoughts).toEqual(["H", "m."]);
  });
});

describe("responses", () => {
  it("number the whole sequence of events", async () => {
    const events = await streamed("/v1/responses", { model: "thinker", input: "Hi" });
    expect(events.map(({ type }) => type.replace("response.", "")).join(" ")).toBe(
      "created in_progress output_item.added reasoning_summary_part.added reasoning_summary_text.delta " +
        "reasoning_summary_text.delta reasoning_summary_text.done reasoning_summary_part.done output_item.done " +
        "output_item.added output_item.done output_item.added content_part.added output_text.delta output_text.done " +
        "content_part.done output_item.done completed",
    );
    expect(events.map(({ sequence_number }) => sequence_number)).toEqual([...events.keys()]);
    expect(await verifiedReceipt(cell, events.at(-1).cloister.receipt)).toMatchObject({ outcome: "completed" });
  });

  it.each(["thinker", "caller", "cut", "filtered"])("stream from %s the items of the whole answer", async (model) => {
    const bare = (items: object[]) => items.map((item) => ({ ...item, id: "" }));
    const { output } = await openai.responses.create({ model, input: "Hi" });
    const events = await streamed("/v1/responses", { model, input: "Hi" });
    const done = events.filter(({ type }) => type === "response.output_item.done").map(({ item }) => item);
    expect(bare(done)).toEqual(bare(output));
    expect(events.at(-1).response.output).toEqual(done);
    expect(events.map(({ sequence_number }) => sequence_number)).toEqual([...events.keys()]);
    for (const item of done.filter(({ type }) => type === "function_call")) {
      expect(events.flatMap(({ item_id, delta }) => (item_id === item.id && delta) || []).join("")).toBe(
        item.arguments,
      );
    }
  });

  it("carry signed thinking out and back, and store nothing", async () => {
    const response = await openai.responses.stream({ model: "thinker", input: "Hi", store: true }).finalResponse();
    const counts = { input_tokens: 10, input_tokens_details: { cached_tokens: 4 }, total_tokens: 13 };
    expect(response).toMatchObject({ output_text: "Yes", store: false, usage: counts });
    await cell.post("/v1/responses", { input: [...hi, ...response.output, ...hi] });
    expect(received().messages[1]!.parts).toEqual(signed);
  });

  it("give calls and JSON that the SDK parses", async () => {
    const tools = [{ type: "function" as const, name: "look", parameters: schema, strict: true }];
    const { output } = await openai.responses.stream({ model: "caller", input: "Hi", tools }).finalResponse();
    expect(output.slice(1)).toMatchObject([{ at: 0 }, { at: 1 }, {}].map((parsed_arguments) => ({ parsed_arguments })));
    const format = { type: "json_schema" as const, name: "verdict", schema };
    const parsed = await openai.responses.parse({ model: "json", input: "Hi", text: { format } });
    expect(parsed.output_parsed).toEqual({ ok: true });
    expect(received().format).toEqual({ type: "schema", name: "verdict", schema });
  });

  it("say when an answer is cut short, and throw when it breaks", async () => {
    expect(await openai.responses.stream({ model: "cut", input: "Hi" }).finalResponse()).toMatchObject({
      status: "incomplete",
      incomplete_details: { reason: "max_output_tokens" },
      output: [{ status: "incomplete" }],
    });
    const broken = { model: "breaking", input: "Hi" };
    await expect(openai.responses.stream(broken).finalResponse()).rejects.toMatchObject({ code: "model_unavailable" });
    expect((await streamed("/v1/responses", broken)).at(-2)).toMatchObject({ response: { status: "failed" } });
  });

  it.each([
    [{ previous_response_id: "resp_1" }, /^previous_response_id: not supported/, /whole conversation/],
    [{ conversation: "conv_1", input: undefined }, /^conversation: not supported/, /whole conversation/],
    [{ input: [{ type: "item_reference", id: "a" }] }, /^input\[0\].type: item_reference is not/, /in full/],
    [{ input: [{ id: "a" }] }, /reference to an item/, /in full/],
    [{ background: true }, /^background: not supported/, /stream/],
    [{ tools: [{ type: "web_search" }] }, /^tools\[0\].type: web_search is not/, /run it yourself/],
    [{ tool_choice: { type: "file_search" } }, /^tool_choice.type: file_search is not/, /./],
    [{ input: [{ role: "user", content: [{ type: "input_image", file_id: "f" }] }] }, /file_id: not supported/, /./],
    [
      { input: [{ role: "user", content: [{ type: "input_file", file_data: "data:image/png;base64,AA==" }] }] },
      /neither PDF nor text/,
      /data:/,
    ],
    [{ include: ["message.output_text.logprobs"] }, /^include: not supported/, /./],
    [{ truncation: "auto" }, /^truncation: not supported/, /./],
  ])("refuse %j by name", async (body, message, recovery) => {
    expect(await noticeIn(await cell.post("/v1/responses", { input: "Hi", ...body }))).toMatchObject({
      status: 400,
      message: expect.stringMatching(message),
      recovery: expect.stringMatching(recovery),
    });
  });
});

describe("messages", () => {
  const ask = (model: string) => ({ model, max_tokens: 50, messages: hi });

  it.each([
    ["small", { stop_reason: "end_turn", content: [{ text: "Hello" }] }],
    ["thinker", { usage: { input_tokens: 6, cache_read_input_tokens: 4, output_tokens: 3 } }],
    ["caller", { stop_reason: "tool_use", content: [{}, { input: { at: 0 } }, { input: { at: 1 } }, { input: {} }] }],
    ["cut", { stop_reason: "max_tokens", content: [{ input: {} }] }],
    ["stopped", { stop_reason: "stop_sequence", stop_sequence: "END" }],
    ["filtered", { stop_reason: "refusal", content: [] }],
  ])("answer alike from %s, streamed or not", async (model, expected) => {
    const whole = await anthropic.beta.messages.create({ ...ask(model), stop_sequences: ["END"] });
    const { content, usage, stop_reason, stop_sequence } = await anthropic.messages
      .stream({ ...ask(model), stop_sequences: ["END"] })
      .finalMessage();
    expect(whole).toMatchObject({ model, ...expected, cloister: { route: "local" } });
    expect(whole).toMatchObject({ content, usage, stop_reason, stop_sequence });
  });

  it("never interleave blocks", async () => {
    const events = await streamed("/v1/messages", ask("caller"));
    expect(events.map(({ type, index = "" }) => type.replace("content_block_", "") + index).join(" ")).toBe(
      "message_start start0 delta0 stop0 start1 delta1 delta1 stop1 start2 delta2 stop2 start3 stop3 message_delta message_stop",
    );
    expect(await verifiedReceipt(cell, events.at(-1).cloister.receipt)).toMatchObject({ outcome: "completed" });
  });

  it("carry signed thinking out and back", async () => {
    const { content } = await anthropic.messages.stream(ask("thinker")).finalMessage();
    await anthropic.messages.create({ ...ask("small"), messages: [...hi, { role: "assistant", content }, ...hi] });
    expect(received().messages[1]!.parts).toEqual(signed);
  });

  it("fail in Anthropic's shape, before, at and within a turn", async () => {
    const failure = (type: string, code: string) => ({
      error: { type: "error", error: { type, code, recovery: expect.any(String) } },
    });
    const stranger = anthropic.withOptions({ apiKey: "wrong" });
    for (const call of [
      () => stranger.messages.create(ask("small")),
      () => stranger.messages.countTokens(ask("small")),
      () => stranger.models.list(),
    ]) {
      await expect(call()).rejects.toMatchObject(failure("authentication_error", "unauthenticated"));
    }
    await expect(anthropic.messages.create(ask("gone"))).rejects.toMatchObject(
      failure("not_found_error", "model_not_found"),
    );
    await expect(anthropic.messages.stream(ask("breaking")).finalMessage()).rejects.toMatchObject(
      failure("api_error", "model_unavailable"),
    );
  });

  it.each([
    [{ tools: [{ type: "web_search_20250305", name: "web_search" }] }, /^tools\[0\].type: web_search_20250305 is not/],
    [user([{ type: "image", source: { type: "file", file_id: "f" } }]), /source.type: file is not/],
    [user([{ type: "document", source: { type: "text", data: "a" }, citations: { enabled: true } }]), /citations/],
    [{ mcp_servers: [{ type: "url" }] }, /^mcp_servers: not supported/],
    [{ context_management: { edits: [{ type: "compact_20260112" }] } }, /^context_management: not supported/],
    [{ inference_geo: "us" }, /^inference_geo: not supported/],
  ])("refuse %j by name", async (body, message) => {
    const refused = await noticeIn(await cell.post("/v1/messages", { ...ask("small"), ...body }));
    expect(refused).toMatchObject({ status: 400, message: expect.stringMatching(message) });
  });

  it("count tokens without a turn", async () => {
    const turns = scripted.received.length;
    const count = (content: string) =>
      anthropic.messages.countTokens({ model: "small", messages: [{ role: "user", content }] });
    const { data, response } = await count("four".repeat(101)).withResponse();
    expect(data.input_tokens - (await count("four")).input_tokens).toBe(100);
    expect(response.headers.has("x-cloister-receipt")).toBe(false);
    expect(scripted.received).toHaveLength(turns);
  });
});

it("lists models for both SDKs", async () => {
  const names = [...Object.keys(scripts), "auto"];
  const listed = [];
  for await (const model of anthropic.models.list()) listed.push(model);
  expect(listed).toMatchObject(names.map((id) => ({ id, type: "model", display_name: id })));
  expect((await openai.models.list()).data).toMatchObject(names.map((id) => ({ id, object: "model" })));
});

it.each([
  ["/v1/responses", { input: "Hi" }],
  ["/v1/messages", { messages: hi }],
])("answers at %s as the OpenAPI document says", async (path, body) => {
  const { responses, parameters } = (await cell.json("/openapi.json")).paths[path].post;
  expect(parameters).toContainEqual(expect.objectContaining({ name: "x-cloister-degrade" }));
  const ajv = new Ajv2020({ validateFormats: false });
  const check = (type: string, value: unknown) =>
    expect(ajv.validate(responses[200].content[type].schema, value) || ajv.errorsText()).toBe(true);
  for (const model of Object.keys(scripts)) {
    if (model !== "breaking") check("application/json", await (await cell.post(path, { ...body, model })).json());
    for (const event of await streamed(path, { ...body, model })) check("text/event-stream", event);
  }
});
