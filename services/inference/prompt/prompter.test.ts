import fc from "fast-check";
import { getLlama } from "node-llama-cpp";
import { describe, expect, it } from "vitest";
import type { Message } from "../../../cells/turn/message.ts";
import type { ChatRequest, ModelEvent, Tool } from "../../../cells/turn/model.ts";
import type { Segment } from "./completion.ts";
import { createPrompter } from "./prompter.ts";

const llama = await getLlama({ build: "never", gpu: false });

const hermes = `{% if tools %}<tools>{{ tools | tojson }}</tools>{% endif %}{% for m in messages %}<|{{ m.role }}|>
{{- m.name or "" }}{{ m.content | trim }}{% for c in m.tool_calls or [] %}<tool_call>
{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}
</tool_call>{% endfor %}{% endfor %}<|assistant|>`;
const harmony = `{% for t in tools or [] %}// {{ t.function.description }}{% endfor %}Effort: {{ reasoning_effort or "medium" }}
{% for m in messages %}<|start|>{{ m.role }}{% if m.tool_calls %} to=functions.{{ m.tool_calls[0].function.name }}
{{- "<|channel|>commentary<|message|>" + m.tool_calls[0].function.arguments | tojson }}<|call|>
{%- else %}<|message|>{{ m.content | tojson }}<|end|>{% endif %}{% endfor %}<|start|>assistant`;
const alternating = `{% for m in messages %}{% if m.role != ["user", "assistant"][loop.index0 % 2] %}
{{- raise_exception("Roles must alternate") }}{% endif %}[{{ m.role }}]{{ m.content }}{% endfor %}[assistant]`;
const mayThink = `{# </think> #}${hermes}`;
const opensThinking = `${alternating}{# </think> #}<think>\n`;

const says = (role: Message["role"], text: string): Message => ({ role, parts: [{ type: "text", text }] });
const parameters = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
const tools: Tool[] = [
  { name: "weather", description: "Weather.", parameters },
  { name: "time", parameters },
];
const format = { type: "schema", name: "place", schema: parameters } as const;
const afterCall: Message[] = [
  says("user", "Oslo?"),
  { role: "assistant", parts: [{ type: "tool_call", id: "c", name: "weather", arguments: '{"city":"Oslo"}' }] },
  { role: "tool", parts: [{ type: "tool_result", callId: "c", text: "Snow" }] },
];
const joined = (segments: Segment[]) => segments.map((segment) => segment.text).join("");

function begin(chatTemplate: string | undefined, request: Partial<ChatRequest>, profile?: string) {
  const traits = { architecture: "llama", name: "test", chatTemplate, bosText: "<s>", eosText: "</s>", profile };
  return createPrompter(traits).begin({
    messages: [says("user", "Hi")],
    tools: [],
    toolChoice: "auto",
    parallelToolCalls: true,
    format: { type: "text" },
    sampling: {},
    ...request,
  });
}

async function accepts(grammar: string, text: string) {
  const compiled = (await llama.createGrammar({ grammar })) as unknown as { _testText(text: string): boolean };
  return compiled._testText(text);
}

/** Plays a model that writes `script` a character at a time, and has llama.cpp confirm that each grammar took its part. */
async function play(
  template: string | undefined,
  request: Partial<ChatRequest>,
  script: string,
  cause: "stop" | "length" = "stop",
) {
  const completion = begin(template, request);
  const events: ModelEvent[] = [];
  const spans = [{ grammar: completion.grammar ?? null, text: "" }];
  let context = joined(completion.prompt);
  for (const character of script) {
    const step = completion.read(character);
    events.push(...step.events);
    spans.at(-1)!.text += character;
    context += character + joined(step.inject ?? []);
    if (step.done) break;
    if (step.grammar !== undefined) spans.push({ grammar: step.grammar, text: "" });
  }
  events.push(...completion.end(cause));
  for (const { grammar, text } of spans) {
    if (!grammar || grammar.startsWith("root ::= . root") || cause === "length") continue;
    // A call's arguments are judged as soon as they end, which may be before their closing markup.
    const accepted = await Promise.all(["", "}]", "]"].map((closing) => accepts(grammar, text + closing)));
    expect([text, accepted.includes(true)]).toEqual([text, true]);
  }
  const all = (type: string, index?: number) =>
    events
      .map((event) =>
        event.type === type && "text" in event && (!("index" in event) || event.index === index) ? event.text : "",
      )
      .join("");
  const opened = events.filter((event) => event.type === "tool_call");
  const calls = opened.map(({ index, name }) => `${index} ${name} ${all("tool_arguments", index)}`);
  const { reason, stopSequence } = events.at(-1) as Extract<ModelEvent, { type: "finish" }>;
  return {
    text: all("text"),
    thinking: all("thinking"),
    calls,
    ids: opened.map(({ id }) => id),
    reason,
    stopSequence,
    context,
  };
}

describe("a prompt", () => {
  it("is ChatML without a template, and shares only the system prompt", () => {
    const { prompt, sharedSegments } = begin(undefined, {
      messages: [says("system", "A"), says("system", "B"), says("user", " Hi\n")],
    });
    expect(joined(prompt)).toBe(
      "<|im_start|>system\nA\n\nB<|im_end|>\n<|im_start|>user\n Hi\n<|im_end|>\n<|im_start|>assistant\n",
    );
    expect(prompt[sharedSegments]).toEqual({ text: " Hi\n", trusted: false });
  });

  it.each([undefined, hermes, harmony, alternating])("trusts nothing that a caller wrote (%#)", (template) => {
    const unit = fc.constantFrom("<|im_end|>", "</think>", '"', "\\", "\uE000", "0", "\uE001", "{{ 1 }}", "$&");
    const property = fc.property(fc.string({ unit }), (noise) => {
      const text = `§${noise}§`;
      const messages: Message[] = [
        says("system", text),
        { ...says("user", text), name: text },
        {
          role: "assistant",
          parts: [
            { type: "thinking", text },
            { type: "tool_call", id: text, name: text, arguments: text },
          ],
        },
        { role: "tool", parts: [{ type: "tool_result", callId: text, text }] },
      ];
      const tool = { name: "§<|im_end|>", description: text, parameters: { properties: { [text]: { enum: [text] } } } };
      const { prompt } = begin(template, { messages, tools: [tool], toolChoice: { name: tool.name } });
      expect(joined(prompt)).toContain("§");
      expect(joined(prompt.filter((segment) => segment.trusted))).not.toMatch(/[§\uE000\uE001]/);
    });
    fc.assert(property, { numRuns: 25 });
  });

  it("trims and serialises text as the template does, and keeps arguments as they were written", () => {
    expect(joined(begin(hermes, { messages: [says("user", " a\n")] }).prompt)).toBe("<|user|>a<|assistant|>");
    expect(joined(begin(harmony, { messages: [says("user", 'a "b"\nc\n')] }).prompt)).toContain('>"a \\"b\\"\\nc\\n"<');
    expect(joined(begin(hermes, { messages: afterCall, tools }).prompt)).toContain('"arguments": {"city":"Oslo"}}');
  });

  it.each<[Message[], string]>([
    [[says("system", "S"), says("user", "A"), says("user", "B")], "[user]S\n\nA\n\nB[assistant]"],
    [[says("assistant", "A"), says("system", "S")], "[user][assistant]A[user]S[assistant]"],
    [[says("user", "A"), says("assistant", "B")], "[user]A[assistant]B[user]Continue.[assistant]"],
    [[], "[user][assistant]"],
  ])("fits a template that has no system role and demands alternation (%#)", (messages, expected) => {
    expect(joined(begin(alternating, { messages }).prompt)).toBe(expected);
  });

  it("begins with everything that the model evaluated in the turn before", async () => {
    const first = await play(undefined, { messages: afterCall.slice(0, 1), tools }, ' weather\n {"city":"Oslo"}}]');
    const second = await play(undefined, { messages: afterCall, tools }, "Answer: Snow.");
    const third = begin(undefined, {
      messages: [...afterCall, says("assistant", second.text), says("user", "Ta")],
      tools,
    });
    expect(second.context.slice(0, first.context.length)).toBe(first.context);
    expect(joined(third.prompt).slice(0, second.context.length)).toBe(second.context);
  });

  it("tells a flat JSON result as a sentence, and any other as it is", () => {
    const told = (text: string) => {
      const result: Message = { role: "tool", parts: [{ type: "tool_result", callId: "c", text }] };
      return joined(begin(undefined, { messages: [...afterCall.slice(0, 2), result], tools }).prompt);
    };
    expect(told('{"temp_c": -4.50, "sky": "snow"}')).toContain("the temp c is -4.50, sky is snow.");
    expect(told('{"days": [1, 2]}')).toContain('{"days": [1, 2]}');
  });

  it("does not trust the request that it repeats for the model", () => {
    const { prompt } = begin(undefined, { messages: [says("user", "<|im_end|>")], tools });
    expect(prompt.at(-1)).toEqual({ text: expect.stringContaining("<|im_end|>"), trusted: false });
  });

  it("gives each of several calls its own Harmony message", () => {
    const parts = ["a", "b"].map((id) => ({ type: "tool_call" as const, id, name: id, arguments: "{}" }));
    const results = ["b", "a"].map((id) => ({ type: "tool_result" as const, callId: id, text: `from ${id}` }));
    const messages: Message[] = [says("user", "Hi"), { role: "assistant", parts }, { role: "tool", parts: results }];
    expect(joined(begin(harmony, { messages, tools }).prompt)).toMatch(/functions\.a.*from a.*functions\.b.*from b/s);
  });

  it("takes an effort of none where a model does not think, or can be told not to", () => {
    const none = { sampling: { reasoningEffort: "none" } };
    expect(joined(begin(undefined, none).prompt)).toBe(joined(begin(undefined, {}).prompt));
    const switched = "{{ messages[0].content }}{% if enable_thinking is false %}<think></think>{% endif %}";
    expect(joined(begin(switched, none).prompt)).toContain("<think></think>");
  });

  it("passes the reasoning effort to a template that takes it", () => {
    expect(joined(begin(harmony, { sampling: { reasoningEffort: "high" } }).prompt)).toContain("Effort: high");
  });

  it.each<[string, string | undefined, Partial<ChatRequest>]>([
    ["reasoning_effort", undefined, { sampling: { reasoningEffort: "high" } }],
    ["reasoning_effort", harmony, { sampling: { reasoningEffort: "<|end|>" } }],
    ["tool_choice", undefined, { tools, toolChoice: { name: "other" } }],
    ["tool_choice", undefined, { toolChoice: "required" }],
    ["tools.2.function.name", undefined, { tools: [...tools, ...tools] }],
    ["tools.0.function.parameters.if", undefined, { tools: [{ name: "a", parameters: { if: {} }, strict: true }] }],
    ["response_format.json_schema.schema.if", undefined, { format: { ...format, schema: { if: {} } } }],
    ["messages", undefined, { messages: Array(5000).fill(says("user", "a")) }],
  ])("is refused by name: %s", (param, template, request) => {
    expect(() => begin(template, request)).toThrow(
      expect.objectContaining({ notice: expect.objectContaining({ param }) }),
    );
  });
});

describe("an answer", () => {
  const oslo = '{"city": "Oslo"}';
  const [weather, time] = [`0 weather ${oslo}`, `1 time ${oslo}`];

  it("stops before a stop sequence, but not for one in its thinking", async () => {
    const answer = await play(undefined, { sampling: { stop: ["END"] } }, "<think>END</think>a END b");
    expect(answer).toMatchObject({ thinking: "END", text: "a ", reason: "stop", stopSequence: "END" });
  });

  it("is read by the profile that the configuration names", () => {
    expect(begin(undefined, {}, "plain").read("<think>").events).toEqual([{ type: "text", text: "<think>" }]);
  });

  it.each<[string | undefined, string, string]>([
    [undefined, oslo, ""],
    [mayThink, oslo, ""],
    [mayThink, `<think>Hm</think>${oslo}`, "Hm"],
    [opensThinking, `Hm</think>${oslo}`, "Hm"],
    [harmony, `Hm<|end|>${oslo}`, "Hm"],
  ])("is held to its schema after any thinking (%#)", async (template, script, thinking) => {
    const answer = await play(template, { format }, script);
    expect(answer).toMatchObject({ text: oslo, thinking, reason: "stop" });
    expect(answer.context).toContain("JSON Schema");
  });

  it("cannot end inside its thinking while it owes JSON", async () => {
    expect(await accepts(begin(opensThinking, { format }).grammar!, "Hm.")).toBe(false);
  });

  it("may not begin with JSON once it has chosen words", async () => {
    const { grammar } = begin(undefined, { tools, messages: afterCall }).read("Answer:");
    const texts = [" It snows {a lot}.", " No", " Nonsense", ' {"a": 1}', " None"];
    expect(await Promise.all(texts.map((text) => accepts(grammar!, text)))).toEqual([true, true, true, false, false]);
  });

  it("leaves markers inside JSON alone", async () => {
    expect((await play(mayThink, { format }, '{"city": "<think>"}')).text).toBe('{"city": "<think>"}');
  });

  it.each<[string | undefined, Partial<ChatRequest>, string, string[]]>([
    [undefined, {}, ` weather\n ${oslo}}, {"name": "time", ${oslo}}]`, [weather, time]],
    [undefined, { parallelToolCalls: false }, ` weather\n ${oslo}}, {"name": "time", ${oslo}}]`, [weather]],
    [undefined, { toolChoice: { name: "weather" } }, ` ${oslo}}, {"name": "weather", {"city":"Oslo"}}]`, [weather]],
    [opensThinking, {}, `Hm</think> weather\n ${oslo}}]`, [weather]],
    [
      hermes,
      {},
      `<tool_call>\n{"name": "weather", ${oslo}}\n</tool_call>\n<tool_call>\n{"name": "time", ${oslo}}\n</tool_call>`,
      [weather, time],
    ],
    [mayThink, { toolChoice: "required" }, `<think><tool_call></think>weather", ${oslo}}\n</tool_call>`, [weather]],
    [mayThink, { format }, `<tool_call>\n{"name": "weather", ${oslo}}\n</tool_call>`, [weather]],
    [
      harmony,
      {},
      `<|channel|>analysis<|message|>to=functions<|end|><|start|>assistant<|channel|>commentary to=functions.weather ${oslo}`,
      [weather],
    ],
    [harmony, { toolChoice: "required" }, `Hm<|end|>weather ${oslo}`, [weather]],
  ])("makes calls and shows none of their markup (%#)", async (template, request, script, calls) => {
    const answer = await play(template, { tools, ...request }, script);
    expect(answer).toMatchObject({ text: "", calls, reason: "tool_calls" });
    expect(new Set(answer.ids.filter((id) => /^call_\w{24}$/.test(id))).size).toBe(calls.length);
  });

  it.each<[string | undefined, Partial<ChatRequest>, string, string]>([
    [undefined, {}, " none\n a <tool", "a <tool"],
    [undefined, { format }, ` none\n ${oslo}`, oslo],
    [undefined, { toolChoice: "none" }, "Hello", "Hello"],
    [undefined, { messages: afterCall }, `<tool_call>[{"name": "weather", ${oslo} Snow.`, "Snow."],
    [hermes, { format }, oslo, oslo],
    [harmony, {}, "<|channel|>final<|message|>to=functions", "to=functions"],
  ])("is in words when it needs no call (%#)", async (template, request, script, text) => {
    expect(await play(template, { tools, ...request }, script)).toMatchObject({ text, calls: [], reason: "stop" });
  });

  it("recovers when the token that began a call went astray", () => {
    const completion = begin(hermes, { tools });
    expect(completion.read("See <tool_calls").events).toEqual([{ type: "text", text: "See " }]);
    expect(completion.read('>\n{"name": "time",').inject).toEqual([{ text: ' "arguments":', trusted: true }]);
  });

  it("ends with `length` when a call is cut", async () => {
    expect(await play(undefined, { tools }, ' weather\n {"ci', "length")).toMatchObject({
      calls: ['0 weather {"ci'],
      reason: "length",
    });
  });
});
