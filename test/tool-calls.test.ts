import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { afterAll, describe, expect, it } from "vitest";
import { z } from "zod";
import type { Message, ToolCallPart } from "../cells/turn/message.ts";
import type { ChatRequest, JsonSchema, Sampling, Tool } from "../cells/turn/model.ts";
import { answer, asking, openModels, says } from "./support/inference.ts";

const ajv = formats.default(new Ajv2020({ strict: false }));
const roomy = { sequences: 1, contextTokens: 2048 };
const { local } = await openModels({ tiny: { of: "tiny", ...roomy }, small: { of: "small", ...roomy } });
afterAll(() => local.close());

const takes = (name: string) => ({ type: "object", properties: { [name]: { type: "string" } }, required: [name] });
const weather: Tool = {
  name: "get_weather",
  description: "Get the current weather for a city",
  parameters: takes("city"),
};
const stock: Tool = { name: "get_stock_price", description: "Get the price of a share", parameters: takes("ticker") };
const question = "What is the weather in Paris?";

async function ask(model: string, prompt: string | Message[], more: Partial<ChatRequest>, sampling: Sampling = {}) {
  const { events, text, finish } = await answer(
    local.model(model),
    asking(prompt, { maxTokens: 80, ...sampling }, more),
  );
  const calls: ToolCallPart[] = [];
  for (const event of events) {
    if (event.type === "tool_call")
      calls[event.index] = { type: "tool_call", id: event.id, name: event.name, arguments: "" };
    if (event.type === "tool_arguments") calls[event.index]!.arguments += event.text;
  }
  return { text, calls, reason: finish.reason };
}

describe("tool calls from a model whose template knows no tools", () => {
  it.each(["auto", "required"] as const)("run a two-step loop, starting with %s", async (toolChoice) => {
    const tools = [stock, weather];
    const first = await ask("small", question, { tools, toolChoice });
    expect(first).toMatchObject({ text: "", reason: "tool_calls", calls: [{ name: "get_weather" }] });
    expect(JSON.parse(first.calls[0]!.arguments)).toEqual({ city: "Paris" });
    const result = {
      type: "tool_result",
      callId: first.calls[0]!.id,
      text: '{"celsius": 17, "sky": "cloudy"}',
    } as const;
    const history: Message[] = [
      says("user", question),
      { role: "assistant", parts: first.calls },
      { role: "tool", parts: [result] },
    ];
    expect(await ask("small", history, { tools })).toMatchObject({
      text: expect.stringMatching(/^[^{<]*17/),
      calls: [],
    });
  });

  it.each(["auto", "none"] as const)("are not made when none fits, with %s", async (toolChoice) => {
    const reply = await ask(
      "small",
      "What is the capital of Italy?",
      { tools: [weather], toolChoice },
      { maxTokens: 20 },
    );
    expect(reply).toMatchObject({ text: expect.stringContaining("Rome"), calls: [] });
  });

  it.each([1, 2, 3])("are well formed from the smallest model, sampled with seed %i", async (seed) => {
    const parameters = { ...takes("city"), properties: { city: { type: "string", maxLength: 30 } } };
    const more = { tools: [{ ...weather, parameters }], toolChoice: "required", parallelToolCalls: false } as const;
    const { text, calls, reason } = await ask(
      "tiny",
      question,
      { ...more, tools: [...more.tools] },
      { temperature: 1, seed },
    );
    expect([text, calls.length, reason]).toEqual(["", 1, "tool_calls"]);
    expect(ajv.validate(parameters, JSON.parse(calls[0]!.arguments))).toBe(true);
  });

  it("go to the named tool, even one that does not fit", async () => {
    const { calls } = await ask("tiny", question, { tools: [weather, stock], toolChoice: { name: stock.name } });
    expect(new Set(calls.map((call) => call.name))).toEqual(new Set([stock.name]));
  });

  it("end with `length` when they are cut", async () => {
    const cut = await ask("tiny", question, { tools: [weather], toolChoice: "required" }, { maxTokens: 2 });
    expect(cut).toMatchObject({ text: "", reason: "length" });
  });
});

describe("JSON from a real model", () => {
  const schema: JsonSchema = z.toJSONSchema(
    z.object({
      name: z.string().min(1).max(20),
      age: z.int().min(18).max(99),
      score: z.number().gt(0).lt(1),
      born: z.iso.date(),
      email: z.email().max(40).optional(),
      code: z.string().regex(/^[A-Z]{2}-\d{3}$/),
      roles: z
        .array(z.enum(["owner", "member"]))
        .min(1)
        .max(2),
      manager: z.string().max(10).nullable(),
    }),
  );

  it.each([1, 2, 3])("is valid against its schema, sampled with seed %i", async (seed) => {
    const format = { type: "schema", name: "person", schema } as const;
    const { text, reason } = await ask(
      "tiny",
      "Invent a person.",
      { format },
      { temperature: 1, seed, maxTokens: 300 },
    );
    ajv.validate(schema, JSON.parse(text));
    expect([ajv.errors, reason]).toEqual([null, "stop"]);
  });

  it("is an object without a schema", async () => {
    const { text } = await ask("small", "Give the capital of France.", { format: { type: "json" } });
    expect(Object.values(JSON.parse(text))).toContain("Paris");
  });
});
