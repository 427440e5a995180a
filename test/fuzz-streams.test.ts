// What models and callers send. Markers and the output guard are split at random beside their own code.
import { createSecretKey } from "node:crypto";
import { setImmediate as nextRead } from "node:timers/promises";
import fc from "fast-check";
import { Dispatcher } from "undici";
import { describe, expect, it } from "vitest";
import { Aliases } from "../cells/guard/aliases.ts";
import { jsonShape } from "../cells/guard/json-shape.ts";
import { Restorer } from "../cells/guard/restore.ts";
import { contentsOf } from "../cells/turn/contents.ts";
import { Fault } from "../cells/turn/notice.ts";
import { profileNames } from "../cells/turn/profiles/names.ts";
import { profiles } from "../cells/turn/profiles/profiles.ts";
import { providerSchema } from "../services/config/provider-schema.ts";
import { Circuit } from "../services/egress/circuit.ts";
import { addressingOf } from "../services/egress/egress.ts";
import { Provider } from "../services/egress/provider.ts";
import { remoteModel } from "../services/egress/remote-model.ts";
import { sealFor } from "../services/egress/seal.ts";
import { anthropicMessages } from "../services/gateway/anthropic/dialect.ts";
import { parseJson } from "../services/gateway/json-body.ts";
import { openAiChat } from "../services/gateway/openai-chat/dialect.ts";
import { openAiResponses } from "../services/gateway/openai-responses/dialect.ts";
import { ask, stream } from "./support/fake-vendor/door.ts";
import { cuts, damaged, damagedText, reshaped, runs, split, unless } from "./support/fuzz.ts";
import { memoryCell, turnOf } from "./support/scripted.ts";

const marked =
  "<think>\nHm 😀</think>\n\n<|channel>thought a<channel|>So<end_of_turn><｜User｜><|channel|>analysis<|message|>b<|end|>" +
  '<|start|>assistant<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"a":1}<|call|>';

it("reads damaged markers alike however they are split, and makes up no text", () => {
  const property = fc.property(
    fc.constantFrom(...profileNames),
    damagedText(marked),
    cuts,
    fc.boolean(),
    (name, text, at, thinking) => {
      const read = (pieces: string[]) => {
        const reader = profiles[name].reader({ thinking });
        const readings = [...pieces.flatMap((piece) => reader.read(piece)), ...reader.end()];
        return readings.flatMap((each) =>
          each.type === "tool_call" ? [[each.type, each.name]] : each.text.split("").map((unit) => [each.type, unit]),
        );
      };
      const whole = read([text]);
      expect(JSON.stringify(read(split(text, at)))).toBe(JSON.stringify(whole));
      const after = (from: number, [, piece]: string[]) => text.indexOf(piece!, from) + 1 || Infinity;
      expect(whole.reduce(after, 0)).toBeLessThanOrEqual(text.length);
    },
  );
  fc.assert(property, runs(200));
});

describe("a vendor's answer", () => {
  const delta = (delta: object, finish_reason?: string) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const call = { index: 0, id: "c1", function: { name: "find", arguments: '{"q":' } };
  const usage = { prompt_tokens: 9, completion_tokens: 4, total_tokens: 13, input_tokens: 9, output_tokens: 4 };
  const blocks = [
    [{ type: "thinking", thinking: "" }, { thinking: "Hm" }, { signature: "c2ln" }],
    [{ type: "text", text: "" }, { text: "quokka 🙂" }],
    [{ type: "tool_use", id: "c1", name: "find", input: {} }, { partial_json: '{"q":' }, { partial_json: "1}" }],
  ];
  const answers = {
    openai: {
      events: [
        delta({ reasoning_content: "Hm" }),
        ...["quokka", " 🙂", " Köln"].map((content) => delta({ content })),
        delta({ content: [{ text: "a", thinking: [{ text: "b" }] }] }),
        delta({ tool_calls: [call] }),
        delta({ tool_calls: [{ index: 0, function: { arguments: "1}" } }] }, "tool_calls"),
        { choices: [], usage },
        "[DONE]",
      ],
      whole: { choices: [{ message: { content: "quokka", tool_calls: [call] }, finish_reason: "stop" }], usage },
    },
    anthropic: {
      events: [
        { type: "message_start", message: { usage } },
        ...blocks.flatMap(([content_block, ...deltas], index) => [
          { type: "content_block_start", index, content_block },
          ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ]),
        { type: "message_delta", delta: { stop_reason: "tool_use" }, usage },
        { type: "message_stop" },
      ],
      whole: { content: blocks.map((parts) => Object.assign({}, ...parts)), stop_reason: "tool_use", usage },
    },
  };

  /** A network that gives exactly these reads, which no socket can promise. */
  class Reads extends Dispatcher {
    reads: Buffer[] = [];
    type = "";

    override dispatch(_: unknown, handler: Dispatcher.DispatchHandler) {
      const controller = { abort() {}, pause() {}, resume() {} } as unknown as Dispatcher.DispatchController;
      handler.onResponseStart!(controller, 200, { "content-type": this.type });
      void (async () => {
        for (const read of this.reads) await nextRead(handler.onResponseData!(controller, read));
        handler.onResponseEnd!(controller, {});
      })();
      return true;
    }
  }

  describe.each(["openai", "anthropic"] as const)("from %s", (kind) => {
    const config = providerSchema.parse({ name: "p", kind, url: "http://127.0.0.1/v1", selfHosted: true });
    const { adapter, ...addressing } = addressingOf(config, {});
    const seal = sealFor(createSecretKey(Buffer.alloc(32)), "p", "anna");
    const { events, whole } = answers[kind];

    async function outcomeOf(type: string, reads: Buffer[]) {
      const [connections, circuit] = [
        Object.assign(new Reads(), { type, reads }),
        new Circuit(config.circuit, () => {}),
      ];
      const provider = new Provider({ config, connections, circuit, ...addressing });
      const unlimited = { contextTokens: undefined, maxOutputTokens: undefined };
      const remote = { provider, adapter: adapter!, id: "m", profile: profiles["think-tags"], sealFor: () => seal };
      try {
        const { batches, signatures, calls, usage, ...said } = await ask(remoteModel({ ...remote, ...unlimited }));
        let opened = 0;
        for (const event of batches.flat()) {
          if (event.type === "tool_call") expect(event.index).toBe(opened++);
          if (event.type === "tool_arguments") expect(event.index).toBeLessThan(opened);
          if ("text" in event) expect(event.text).toBeTypeOf("string");
        }
        expect(said.finish).toEqual([batches.flat().at(-1)]);
        expect(Object.values(usage!).every((count) => Number.isSafeInteger(count) && count >= 0)).toBe(true);
        return { ...said, usage, calls: calls.map(({ id: _, ...call }) => call), signed: signatures.map(seal.open) };
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        expect(error.notice.code).toBe("model_unavailable");
        expect(error.message).not.toContain("quokka");
        return error.message;
      }
    }

    const streamOf = (events: unknown) => Buffer.from(stream(...[events].flat()).body);

    it.each([
      ["text/event-stream", events, streamOf],
      ["application/json", whole, (value: unknown) => Buffer.from(JSON.stringify(value))],
    ])("as %s is whole or a notice, the same for any split", async (type, valid, bytesOf) => {
      expect(await outcomeOf(type, [bytesOf(valid)])).toMatchObject({ calls: [{ name: "find" }] });
      const bodies = fc.oneof(damaged(bytesOf(valid)), reshaped(valid).map(bytesOf));
      const property = fc.asyncProperty(bodies, cuts, async (body, at) => {
        expect(await outcomeOf(type, split(body, at))).toEqual(await outcomeOf(type, [body]));
      });
      await fc.assert(property, runs(60));
    });
  });
});

it("restores exactly what it hid, whatever aliases the text already holds and however it is split", () => {
  const hidden = fc.record({
    type: fc.constantFrom("PERSON" as const, "EMAIL" as const),
    value: fc.constantFrom('Zoë "Zo"', "a\\b", "$&", "<PERSON_1>", "_EMAIL_2_", "😀", "\n"),
    style: fc.constantFrom("angled" as const, "plain" as const),
  });
  const around = fc.constantFrom(
    ...'< > _ PERSON_ EMAIL_1 <PERSON_2> _EMAIL_1 _PERSON_3_ 1 2 \\ u003c " 😀'.split(" "),
  );
  const property = fc.property(
    fc.array(fc.oneof(hidden, around), { maxLength: 16, size: "max" }),
    fc.constantFrom("text" as const, "json" as const),
    cuts,
    (parts, place, at) => {
      const text = parts.map((part) => (typeof part === "string" ? part : part.value)).join("");
      const aliases = new Aliases([text]);
      const sent = parts
        .map((part) => (typeof part === "string" ? part : aliases.aliasFor(part.type, part.value, part.style)))
        .join("");
      const written = (each: string) => (place === "json" ? JSON.stringify(each) : each);
      const restorer = new Restorer(aliases, place);
      const pieces = split(written(sent), at).map((piece) => restorer.push(piece));
      expect(pieces.join("") + restorer.end()).toBe(written(text));
    },
  );
  fc.assert(property, runs(400));
});

it("measures JSON as parsing it would, and never counts fewer values than it holds", () => {
  const membersOf = (value: unknown) =>
    typeof value === "object" && value !== null ? Object.values(value) : undefined;
  const depthOf = (value: unknown): number => 1 + Math.max(-1, ...(membersOf(value)?.map(depthOf).concat(0) ?? []));
  const countOf = (value: unknown): number =>
    (membersOf(value) ?? []).reduce((sum, each) => sum + 1 + countOf(each), 0);
  const tricky = fc.string({ unit: fc.constantFrom(...'"\\[]{},a') });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 4 }, tricky, fc.array(tie("value")), fc.dictionary(tricky, tie("value"))),
  }));
  const property = fc.property(value, (each) => {
    const { depth, values } = jsonShape(JSON.stringify(each));
    expect(depth).toBe(depthOf(each));
    expect(values).toBeGreaterThanOrEqual(countOf(each));
  });
  fc.assert(property, runs(60));
});

describe("a caller's request", () => {
  const [url, schema] = ["data:image/png;base64,AAAA", { type: "object", properties: { q: { type: "string" } } }];
  const requests = [
    {
      dialect: openAiChat,
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: [{ type: "image_url", image_url: { url } }] },
        { role: "assistant", tool_calls: [{ id: "c", type: "function", function: { name: "f", arguments: "{}" } }] },
        { role: "tool", tool_call_id: "c", content: [{ type: "text", text: "ok" }] },
      ],
      tools: [{ type: "function", function: { name: "f", parameters: schema } }],
      tool_choice: { type: "function", function: { name: "f" } },
      response_format: { type: "json_schema", json_schema: { name: "s", schema } },
      stop: ["x"],
    },
    {
      dialect: openAiResponses,
      instructions: "Be brief.",
      input: [
        { role: "user", content: [{ type: "input_image", image_url: url }] },
        { type: "reasoning", summary: [{ type: "summary_text", text: "Hm" }], encrypted_content: "c2ln" },
        { type: "function_call", call_id: "c", name: "f", arguments: "{}" },
        { type: "function_call_output", call_id: "c", output: "ok" },
      ],
      tools: [{ type: "function", name: "f", parameters: schema }],
      text: { format: { type: "json_schema", name: "s", schema } },
    },
    {
      dialect: anthropicMessages,
      max_tokens: 9,
      system: [{ type: "text", text: "Be brief.", cache_control: { type: "ephemeral" } }],
      messages: [
        {
          role: "user",
          content: [{ type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } }],
        },
        { role: "assistant", content: [{ type: "tool_use", id: "c", name: "f", input: { q: "a" } }] },
        { role: "user", content: [{ type: "tool_result", tool_use_id: "c", content: [{ type: "text", text: "ok" }] }] },
      ],
      tools: [{ name: "f", input_schema: schema }],
      tool_choice: { type: "tool", name: "f" },
    },
  ];
  const { cell } = memoryCell([]);

  it.each(requests)("in $dialect.via is translated, or refused with a notice", ({ dialect, ...fields }) => {
    const valid = { model: "auto", stream: true, ...fields };
    const bytesOf = (value: unknown) => Buffer.from(JSON.stringify(value));
    const read = (body: Buffer) => contentsOf(dialect.parse(parseJson(body), turnOf(cell)).request);
    expect(read(bytesOf(valid))).toBeDefined();
    const bodies = fc.oneof(damaged(bytesOf(valid)), reshaped(valid).map(bytesOf));
    fc.assert(
      fc.property(bodies, (body) => void unless(Fault, () => read(body))),
      runs(100),
    );
  });
});
