import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { legal, startCell, type TestCell } from "./support/cell.ts";
import { signatureOf } from "./support/fake-vendor/shapes.ts";
import { type FakeVendor, type Json, lastUserText, startFakeVendor } from "./support/fake-vendor.ts";
import { plantedFormats, plantedRequests, prompt, secrets, toolName } from "./support/planted.ts";
import { everythingWritten } from "./support/receipts.ts";

const adapters = ["openai", "anthropic"];

let vendor: FakeVendor;
let cell: TestCell;
let openai: OpenAI;
let anthropic: Anthropic;

beforeAll(async () => {
  vendor = await startFakeVendor();
  const provider = { url: vendor.url, apiKeyEnv: "VENDOR_KEY", region: "eu", clearance: "internal" };
  cell = await startCell({
    cell: {
      cell: { tier: "full" },
      providers: adapters.map((kind) => ({ name: kind, kind, ...provider })),
      models: adapters.map((kind) => ({ name: kind, provider: kind, id: "big", accepts: ["text", "image", "pdf"] })),
    },
    policy: { workspaces: [{ ...legal, tier: "full", relayAttachments: ["pdf"] }] },
    env: { VENDOR_KEY: "sk-test" },
  });
  openai = new OpenAI({ baseURL: `${cell.url}/v1`, apiKey: cell.key, maxRetries: 0 });
  anthropic = new Anthropic({ baseURL: cell.url, apiKey: cell.key, maxRetries: 0 });
});

afterAll(() => Promise.all([cell.stop(), vendor.close()]));

/** One streamed round-trip of a stock client. `history` is the answer as it came, and a result for each call. */
type Step = { model: string; text: string; inputs: unknown[]; history: object[] };
type Client = { step(body: Json): Promise<Step>; opening(prompt: string): Json };

const parameters = { type: "object" as const, properties: { note: { type: "string" } } };

const chat: Client = {
  async step(body) {
    const { model, choices } = await openai.chat.completions.stream(body).finalChatCompletion();
    const { message } = choices[0]!;
    const calls = message.tool_calls ?? [];
    const results = calls.map(({ id }, at) => ({ role: "tool", tool_call_id: id, content: `result ${at}` }));
    return {
      model,
      text: message.content ?? "",
      inputs: calls.map((call) => JSON.parse(call.function.arguments)),
      history: [message, ...results],
    };
  },
  opening: (content) => ({
    messages: [{ role: "user", content }],
    tools: [{ type: "function", function: { name: "look", parameters } }],
    reasoning_effort: "low",
  }),
};

const responses: Client = {
  async step({ messages, ...body }) {
    const { model, output, output_text } = await openai.responses.stream({ ...body, input: messages }).finalResponse();
    const calls = output.filter((item) => item.type === "function_call");
    const results = calls.map(({ call_id }, at) => ({ type: "function_call_output", call_id, output: `result ${at}` }));
    return {
      model,
      text: output_text,
      inputs: calls.map((call) => JSON.parse(call.arguments)),
      history: [...output, ...results],
    };
  },
  opening: (content) => ({
    messages: [{ role: "user", content }],
    tools: [{ type: "function", name: "look", parameters }],
    reasoning: { effort: "low" },
  }),
};

const messages: Client = {
  async step(body) {
    const { model, content } = await anthropic.messages.stream({ max_tokens: 4096, ...body }).finalMessage();
    const calls = content.filter((block) => block.type === "tool_use");
    const results = calls.map(({ id }, at) => ({ type: "tool_result", tool_use_id: id, content: `result ${at}` }));
    const text = content.map((block) => (block.type === "text" ? block.text : "")).join("");
    return {
      model,
      text,
      inputs: calls.map(({ input }) => input),
      history: [
        { role: "assistant", content },
        { role: "user", content: results },
      ],
    };
  },
  opening: (content) => ({
    messages: [{ role: "user", content }],
    tools: [{ name: "look", input_schema: parameters }],
    thinking: { type: "enabled", budget_tokens: 1024 },
  }),
};

/** All that the vendor got in its last request, with JSON's escapes undone at every depth. */
function arrived(): string {
  const { path, headers, raw } = vendor.requests.at(-1)!;
  return (path + JSON.stringify(headers) + raw).replace(/\\+u([\da-f]{4})/gi, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
}

const pairings = Object.entries({ chat, responses, messages }).flatMap(([dialect, client]) =>
  adapters.map((model) => ({ dialect: dialect as keyof typeof plantedRequests, client, model })),
);

describe.each(pairings)("$dialect on $model", ({ dialect, client, model }) => {
  it("runs a streamed loop of parallel calls", async () => {
    const body = { model, ...client.opening(prompt) };
    let thinking = "";
    for (const round of [1, 2]) {
      vendor.reply = (request) => {
        const note = lastUserText(request);
        thinking = `Round ${round}: ${note}`;
        return { thinking, toolCalls: [0, 1].map((at) => ({ name: "look", arguments: JSON.stringify({ note, at }) })) };
      };
      const step = await client.step(body);
      expect(step.inputs).toEqual([0, 1].map((at) => ({ note: prompt, at })));
      body.messages = [...body.messages, ...step.history];
    }
    vendor.reply = () => ({ text: "Done." });
    expect(await client.step(body)).toMatchObject({ model, text: "Done.", inputs: [] });
    expect(arrived().match(/result \d/g)).toEqual(["result 0", "result 1", "result 0", "result 1"]);
    expect(arrived()).not.toMatch(secrets);
    if (model !== "anthropic") return;
    const { body: sent } = vendor.requests.at(-1)!;
    expect(sent.thinking.type).toBe("enabled");
    expect(sent.messages.at(-2).content[0]).toEqual({ type: "thinking", thinking, signature: signatureOf(thinking) });
  });

  it("sends no planted value from any field, and restores what comes back", async () => {
    let note = "";
    vendor.reply = (request) => {
      const { content } = request.body.messages.at(-1);
      note = typeof content === "string" ? content : content.at(-1).text;
      const [tool] = request.body.tools;
      return {
        text: note,
        toolCalls: [{ name: (tool.function ?? tool).name, arguments: JSON.stringify({ note }) }],
        chunkChars: 3,
      };
    };
    const step = await client.step({ model, ...plantedRequests[dialect] });
    expect(arrived()).not.toMatch(secrets);
    expect(note).toMatch(/<PERSON_\d+>.*<EMAIL\w+>.*<PHONE\w+>.*<IBAN\w+>/);
    expect(step).toMatchObject({ model, text: prompt, inputs: [{ note: prompt }] });
    expect(JSON.stringify(step.history)).toContain(toolName);
  });

  it("sends none from an answer's schema", async () => {
    vendor.reply = (request) => ({ text: JSON.stringify({ to: lastUserText(request) }) });
    const { text } = await client.step({
      model,
      messages: [{ role: "user", content: prompt }],
      ...plantedFormats[dialect],
    });
    expect(arrived()).toContain("json_schema");
    expect(arrived()).not.toMatch(secrets);
    expect(JSON.parse(text)).toEqual({ to: prompt });
  });
});

it("has written no planted value anywhere", async () => {
  expect(secrets.exec(await everythingWritten(cell))?.[0]).toBeUndefined();
});
