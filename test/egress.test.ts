import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Message } from "../cells/turn/message.ts";
import type { ChatRequest } from "../cells/turn/model.ts";
import { vectorOf } from "./support/fake-vendor/answers.ts";
import { ask, callOf, cleared, door, egressOf, key, said, stream } from "./support/fake-vendor/door.ts";

const tools = [{ name: "find", parameters: { type: "object" } }];
const twoCalls = [
  { name: "find", arguments: '{"id":12345678901234567890}' },
  { name: "find", arguments: "" },
];
const delta = (delta: object, finish_reason?: string) => ({ choices: [{ index: 0, delta, finish_reason }] });
const done = [delta({}, "stop"), "[DONE]"];

function loop(calls: { id: string }[], opening: Message["parts"] = []): Message[] {
  const results = calls.map(
    ({ id }): Message => ({ role: "tool", parts: [{ type: "tool_result", callId: id, text: "ok" }] }),
  );
  const parts = calls.map((call) => ({ type: "tool_call" as const, name: "find", arguments: "{}", ...call }));
  return [said("user", "Look"), { role: "assistant", parts: [...opening, ...parts] }, ...results];
}

function attached(kind: "image" | "audio" | "pdf", url: string): Partial<ChatRequest> {
  return { messages: [{ role: "user", parts: [{ type: "attachment", kind, url }] }] };
}

describe.each([
  { kind: "openai", streamed: true },
  { kind: "openai", streamed: false },
  { kind: "anthropic", streamed: true },
  { kind: "anthropic", streamed: false },
])("$kind, streamed: $streamed", ({ kind, streamed }) => {
  it("gives text, thinking and the vendor's usage in one batch", async () => {
    const { vendor, model, sent } = await door({ kind });
    vendor.reply = () => ({ text: "Grüße 🙂 aus Köln", thinking: "Let me see", usage: { input: 11, output: 7 } });
    const answer = await ask(model, {}, { streamed });
    expect(answer).toMatchObject({ text: "Grüße 🙂 aus Köln", thinking: "Let me see", finish: [{ reason: "stop" }] });
    expect(answer.usage).toEqual({ inputTokens: 11, cachedTokens: 0, outputTokens: 7 });
    expect(answer.batches).toHaveLength(1);
    expect(sent().stream ?? false).toBe(streamed);
  });

  it("runs a parallel tool loop, and keeps large numbers", async () => {
    const { vendor, model } = await door({ kind });
    vendor.reply = () => ({ toolCalls: twoCalls });
    const { calls, finish } = await ask(model, { tools }, { streamed });
    expect(calls.map((call) => call.arguments)).toEqual([twoCalls[0]!.arguments, "{}"]);
    expect(finish).toMatchObject([{ reason: "tool_calls" }]);
    vendor.reply = () => ({ text: "Found" });
    expect((await ask(model, { tools, messages: loop(calls) }, { streamed })).text).toBe("Found");
    expect(vendor.requests[1]!.raw).toContain("12345678901234567890");
  });

  it("sends its own headers only, and no signature that it did not seal", async () => {
    const { vendor, model } = await door({ kind });
    const forged = { type: "thinking", text: "private thought", signature: "anna@example.com".repeat(9) } as const;
    await ask(model, { tools, messages: loop([{ id: "a" }], [forged]) }, { streamed });
    const { headers, raw } = vendor.requests[0]!;
    const own = kind === "openai" ? ["authorization"] : ["anthropic-version", "x-api-key"];
    expect(Object.keys(headers).sort()).toEqual(
      ["host", "connection", "content-type", "content-length", "user-agent", ...own].sort(),
    );
    expect(raw).not.toMatch(/anna|private thought/);
  });
});

describe("OpenAI-compatible providers", () => {
  it("gives the same text however the vendor cuts it", async () => {
    const { vendor, model } = await door();
    const unit = fc.constantFrom("a", " ", '"', "\\", "\n", "🙂", "é", '"content":"', '"},"finish_reason":"stop', "}");
    await fc.assert(
      fc.asyncProperty(
        fc.string({ unit, maxLength: 40 }),
        fc.integer({ min: 1, max: 30 }),
        async (text, chunkChars) => {
          vendor.reply = () => ({ text, chunkChars });
          expect((await ask(model)).text).toBe(text);
        },
      ),
    );
  });

  it.each([
    ["generic", { max_tokens: 50, seed: 1, stream_options: { include_usage: true } }],
    ["openai", { max_completion_tokens: 50, seed: 1, stream_options: { include_usage: true } }],
    ["mistral", { max_tokens: 50, random_seed: 1 }],
  ])("names parameters as %s does", async (flavor, expected) => {
    const { model, sent } = await door({ flavor }, { maxOutputTokens: 50 });
    await ask(model, { sampling: { seed: 1, frequencyPenalty: 0 } });
    expect(sent()).toEqual({
      model: "m",
      messages: [{ role: "user", content: "Hello there" }],
      stream: true,
      ...expected,
    });
  });

  it("gives Azure its header and keeps the query", async () => {
    const { vendor } = await door();
    const url = `${vendor.url}/deployments/d/?api-version=2024-10-21`;
    const { egress } = await egressOf([{ url, flavor: "azure", apiKeyEnv: "KEY" }], { KEY: key });
    await ask(egress.model({ provider: "p", id: "d" }));
    const path = "/v1/deployments/d/chat/completions?api-version=2024-10-21";
    expect(vendor.requests[0]).toMatchObject({ path, headers: { "api-key": key } });
    expect(vendor.requests[0]!.headers.authorization).toBeUndefined();
  });

  it("fits another vendor's call ids to Mistral", async () => {
    const { model, sent } = await door({ flavor: "mistral" });
    await ask(model, { tools, messages: loop([{ id: "toolu_01" }, { id: "toolu_02" }]) });
    expect(sent().messages[2].tool_call_id).toMatch(/^[a-z0-9]{9}$/);
  });

  it("orders a history as Mistral demands, and leaves it alone for others", async () => {
    const late = [said("assistant", ""), said("system", "Be brief"), said("user", "Stop")];
    const messages = [...loop([{ id: "a" }]), ...late];
    const rolesFor = async (flavor: string): Promise<string> => {
      const { model, sent } = await door({ flavor });
      await ask(model, { tools, messages });
      return sent()
        .messages.map(({ role, content }: { role: string; content: unknown }) => `${role}:${content}`)
        .join(" ");
    };
    expect(await rolesFor("mistral")).toBe("system:Be brief user:Look assistant:null tool:ok assistant:OK. user:Stop");
    expect(await rolesFor("openai")).toBe("user:Look assistant:null tool:ok assistant: system:Be brief user:Stop");
  });

  it("sees Gemini's filter, which adds a cause and may send no message", async () => {
    const { vendor, model } = await door({ flavor: "gemini" });
    const finish_reason = "content_filter: PROHIBITED_CONTENT";
    const whole = { status: 200, body: { choices: [{ index: 0, finish_reason }] } };
    for (const reply of [stream(delta({}, finish_reason), "[DONE]"), whole]) {
      vendor.reply = () => reply;
      expect((await ask(model)).finish).toMatchObject([{ reason: "content_filter" }]);
    }
  });

  it("fails on Gemini's malformed call, without opening the circuit", async () => {
    const { vendor, model, circuits } = await door({ flavor: "gemini", circuit: { failures: 1 } });
    vendor.reply = () => stream(delta({}, "function_call_filter: MALFORMED_FUNCTION_CALL"), "[DONE]");
    await expect(ask(model, { tools })).rejects.toMatchObject({ notice: { code: "model_unavailable" }, final: false });
    expect(circuits).toEqual([]);
  });

  it("passes over Azure's filter events, which have no choice or no delta", async () => {
    const { vendor, model } = await door({ flavor: "azure" });
    const annotation = { choices: [{ index: 0, finish_reason: null, content_filter_results: {} }] };
    vendor.reply = () =>
      stream({ choices: [], prompt_filter_results: [] }, delta({ content: "Hi" }), annotation, ...done);
    expect(await ask(model)).toMatchObject({ text: "Hi", finish: [{ reason: "stop" }] });
  });

  it.each<[string, object[]]>([
    ["no index", [{ id: "a" }, { id: "b" }]],
    [
      "one index",
      [
        { index: 0, id: "a" },
        { index: 0, id: "b" },
      ],
    ],
    [
      "one id",
      [
        { index: 0, id: "a" },
        { index: 1, id: "a" },
      ],
    ],
    ["neither", [{ id: "" }, { id: "" }]],
  ])("tells calls apart with %s", async (_, heads) => {
    const { vendor, model } = await door();
    const calls = heads.map((head, n) => ({ ...head, function: { name: "find", arguments: `{"n":${n}}` } }));
    vendor.reply = () => stream(...calls.map((call) => delta({ tool_calls: [call] })), ...done);
    const answer = await ask(model, { tools });
    expect(answer.calls.map((call) => call.arguments)).toEqual(['{"n":0}', '{"n":1}']);
    expect(new Set(answer.calls.map((call) => call.id)).size).toBe(2);
    expect(answer.finish).toMatchObject([{ reason: "tool_calls" }]);
  });

  it("misses nothing in an event that begins and ends like the text before it", async () => {
    const { vendor, model } = await door();
    const deltas = [
      { content: "a" },
      { content: "b", reasoning: "c" },
      { content: "d", reasoning: "c" },
      { content: "e" },
    ];
    vendor.reply = () => stream(...deltas.map((each) => delta(each)), ...done);
    expect(await ask(model)).toMatchObject({ text: "abde", thinking: "cc" });
  });

  it("reads `reasoning` and content parts, and estimates usage that is not reported", async () => {
    const { vendor, model } = await door();
    const content = [
      { type: "thinking", thinking: [{ type: "text", text: "two" }] },
      { type: "text", text: "Yes" },
    ];
    vendor.reply = () => stream(delta({ reasoning: "one " }), delta({ content }), delta({}, "model_length"));
    expect(await ask(model, {}, { streamed: false })).toMatchObject({
      thinking: "one two",
      text: "Yes",
      usage: { inputTokens: 43, outputTokens: 3 },
      finish: [{ reason: "length" }],
    });
  });

  it("returns Gemini's thought signature, or the documented stand-in", async () => {
    const { vendor, model, sent } = await door({ flavor: "gemini" });
    const extra_content = { google: { thought_signature: "G1" } };
    const usage = { prompt_tokens: 10, completion_tokens: 2, total_tokens: 40 };
    const call = { id: "a", function: { name: "find", arguments: "{}" }, extra_content };
    vendor.reply = () => stream({ ...delta({ tool_calls: [call] }), usage }, ...done);
    const first = await ask(model, { tools });
    expect(first.usage?.outputTokens).toBe(30);
    await ask(model, {
      tools,
      messages: loop(first.calls, [{ type: "thinking", text: "", signature: first.signatures[0] }]),
    });
    expect(sent().messages[1].tool_calls[0].extra_content).toEqual(extra_content);
    await ask(model, { tools, messages: loop(first.calls) });
    expect(vendor.requests[2]!.raw).toContain("skip_thought_signature_validator");
  });

  it("sends attachments, with those of tool results after all the results", async () => {
    const { model, sent } = await door();
    const messages = loop([{ id: "a" }, { id: "b" }]);
    messages[0]!.name = "<PERSON_1>";
    messages[2]!.parts.push(
      { type: "attachment", kind: "image", url: "https://example.com/a.png", detail: "low" },
      { type: "attachment", kind: "audio", url: "data:audio/mpeg;base64,QQ==" },
      { type: "attachment", kind: "pdf", url: "data:application/pdf;base64,QQ==", name: "a.pdf" },
    );
    await ask(model, { tools, messages });
    expect(sent().messages[4].content).toEqual([
      { type: "image_url", image_url: { url: "https://example.com/a.png", detail: "low" } },
      { type: "input_audio", input_audio: { data: "QQ==", format: "mp3" } },
      { type: "file", file: { filename: "a.pdf", file_data: "data:application/pdf;base64,QQ==" } },
    ]);
  });

  it.each([
    [{ selfHosted: true }, {}, "<think>Hm</think>\n\nYes", true, "Hm", "Yes"],
    [{ selfHosted: true }, {}, "Hm</think>Yes", false, "Hm", "Yes"],
    [{}, { profile: "think-tags" as const }, "<think>Hm</think>Yes", true, "Hm", "Yes"],
    [{}, {}, "<think>Hm</think>Yes", true, "", "<think>Hm</think>Yes"],
  ])("reads think tags by profile: %j %j %j", async (provider, settings, raw, streamed, thinking, text) => {
    const { vendor, model } = await door(provider, settings);
    vendor.reply = () => ({ text: raw, chunkChars: 3 });
    expect(await ask(model, {}, { streamed })).toMatchObject({ thinking, text });
  });

  it.each(["openai", "generic"])("embeds through %s", async (flavor) => {
    const { vendor, model } = await door({ flavor });
    vendor.reply = () => ({ usage: { input: 5, output: 0 } });
    const embeddings = await model.embed(cleared({ inputs: ["a", "b"], dimensions: 3 }), callOf());
    expect(embeddings).toEqual({ vectors: [vectorOf("a", 3), vectorOf("b", 3)], inputTokens: 5 });
    vendor.reply = () => ({ status: 200, body: { data: [{ index: 0, embedding: [1] }] } });
    await expect(model.embed(cleared({ inputs: ["a", "b"] }), callOf())).rejects.toThrow("could not be read");
    await expect(model.embed(cleared({ inputs: ["a"], dimensions: 3 }), callOf())).rejects.toThrow("`dimensions`");
  });
});

describe("Anthropic", () => {
  const kind = "anthropic";
  const sampling = { reasoningEffort: "high" };

  it("takes a base address without /v1", async () => {
    const { vendor } = await door();
    const { egress } = await egressOf([{ kind, url: vendor.url.replace("/v1", "") }]);
    expect((await ask(egress.model({ provider: "p", id: "m" }))).text).toBe("Hello there");
  });

  it("translates system prompts, cache marks, attachments, tool choice and a schema", async () => {
    const { model, sent } = await door({ kind });
    const { messages = [] } = attached("pdf", "data:application/pdf;base64,QQ==");
    await ask(model, {
      messages: [{ ...said("system", "Be brief"), cache: true }, said("user", " "), ...messages],
      tools,
      toolChoice: "required",
      parallelToolCalls: false,
      format: { type: "schema", name: "s", schema: { type: "object" } },
    });
    const source = { type: "base64", media_type: "application/pdf", data: "QQ==" };
    expect(sent()).toMatchObject({
      max_tokens: 4096,
      system: [{ type: "text", text: "Be brief", cache_control: { type: "ephemeral" } }],
      messages: [{ role: "user", content: [{ type: "document", source }] }],
      tool_choice: { type: "any", disable_parallel_tool_use: true },
      output_config: { format: { type: "json_schema", schema: { type: "object" } } },
    });
    await ask(model, { messages: Array(6).fill({ ...said("user", "Hi"), cache: true }) });
  });

  it("counts cached tokens as input, and returns redacted thinking", async () => {
    const { vendor, model, sent } = await door({ kind });
    const usage = { input_tokens: 1, cache_read_input_tokens: 20, cache_creation_input_tokens: 300, output_tokens: 4 };
    const content = [{ type: "redacted_thinking", data: "opaque" }];
    vendor.reply = () => ({
      status: 200,
      body: { content, usage, stop_reason: "stop_sequence", stop_sequence: "END" },
    });
    const answer = await ask(model);
    expect(answer.usage).toEqual({ inputTokens: 321, cachedTokens: 20, outputTokens: 4 });
    expect(answer.finish).toEqual([{ type: "finish", reason: "stop", stopSequence: "END" }]);
    await ask(model, {
      messages: loop([{ id: "a" }], [{ type: "thinking", text: "", signature: answer.signatures[0] }]),
    });
    expect(sent().messages[1].content[0]).toEqual(content[0]);
  });

  it.each([
    ["claude-haiku-4-5", sampling, { thinking: { type: "enabled", budget_tokens: 2048 } }],
    ["claude-opus-4-20250514", sampling, { thinking: { type: "enabled" } }],
    ["claude-sonnet-4-6", { ...sampling, thinkingTokens: 3000 }, { thinking: { budget_tokens: 3000 } }],
    ["claude-opus-5", sampling, { thinking: { type: "adaptive" }, output_config: { effort: "high" } }],
  ])("asks %s to think in the way that it takes", async (id, sampling, expected) => {
    const { model, sent } = await door({ kind }, { id });
    await ask(model, { sampling });
    expect(sent()).toMatchObject(expected);
  });

  it("returns thinking as it was signed, only to its provider and for its principal", async () => {
    const { vendor, model, sent } = await door({ kind });
    vendor.reply = () => ({ thinking: "Ask <PERSON_1>", toolCalls: twoCalls });
    const { calls, signatures } = await ask(model, { tools, sampling });
    const messages = loop(calls, [{ type: "thinking", text: "Ask <PERSON_2>", signature: signatures[0] }]);
    await ask(model, { tools, sampling, messages });
    expect(sent().messages[1].content[0]).toMatchObject({ type: "thinking", thinking: "Ask <PERSON_1>" });
    expect(sent().thinking.type).toBe("enabled");

    const { egress } = await egressOf([{ name: "other", kind, url: vendor.url }]);
    await ask(model, { tools, sampling, messages }, { principal: "ben" });
    await ask(egress.model({ provider: "other", id: "m" }), { tools, sampling, messages });
    await ask(model, { tools, sampling, messages: loop(calls) });
    for (const { raw } of vendor.requests.slice(2)) expect(raw).not.toMatch(/PERSON|thinking/);
  });
});

describe("refusals before anything is sent", () => {
  const anthropic = { kind: "anthropic" };
  const invalid = (param: string) => ({ code: "invalid_request", param });
  it.each<[object, Partial<ChatRequest>, object]>([
    [{}, { sampling: { topK: 5 } }, invalid("top_k")],
    [{ flavor: "ollama" }, { tools, toolChoice: "required" }, invalid("tool_choice")],
    [{ flavor: "gemini" }, { tools, parallelToolCalls: false }, invalid("parallel_tool_calls")],
    [{ flavor: "gemini" }, { sampling: { seed: 0 } }, invalid("seed")],
    [{ flavor: "gemini" }, { sampling: { frequencyPenalty: 1 } }, invalid("frequency_penalty")],
    [{ flavor: "vllm" }, attached("pdf", "data:application/pdf;base64,QQ=="), { code: "unsupported_attachment" }],
    [{ flavor: "ollama" }, attached("pdf", "data:application/pdf;base64,QQ=="), { code: "unsupported_attachment" }],
    [anthropic, { sampling: { seed: 1 } }, invalid("seed")],
    [anthropic, { format: { type: "json" } }, invalid("response_format")],
    [anthropic, { sampling: { reasoningEffort: "low", maxTokens: 100 } }, invalid("max_tokens")],
    [anthropic, { messages: loop([{ id: "a", arguments: '{}},{"x":{}' } as { id: string }]) }, invalid("messages")],
    [anthropic, attached("audio", "data:audio/wav;base64,QQ=="), { code: "unsupported_attachment" }],
    [{}, attached("pdf", "https://example.com/a.pdf"), { code: "unsupported_attachment" }],
    [{}, { messages: [said("user", "word ".repeat(5000))] }, { code: "context_length_exceeded" }],
  ])("case %#", async (provider, request, notice) => {
    const { vendor, model } = await door(provider, { contextTokens: 4000 });
    await expect(ask(model, request)).rejects.toMatchObject({ notice, final: true });
    expect(vendor.requests).toEqual([]);
  });
});
