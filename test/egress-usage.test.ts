import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ask, callOf, cleared, door, stream } from "./support/fake-vendor/door.ts";
import type { Raw } from "./support/fake-vendor.ts";

type Counts = Partial<Record<"input" | "cached" | "output" | "other", unknown>>;

const unsound = [-5, 1.5, "7", "many", null, true, [3], { valueOf: 1, toString: 1 }, 1e308, Number.MAX_SAFE_INTEGER];

/** Eight characters of text, half of which follow the counts. */
const replies: Record<string, (counts: Counts) => Raw> = {
  openai: ({ input, cached, output, other }) =>
    stream(
      {
        choices: [{ delta: { content: "one " } }],
        usage: {
          prompt_tokens: input,
          completion_tokens: output,
          total_tokens: other,
          prompt_tokens_details: { cached_tokens: cached },
        },
      },
      { choices: [{ delta: { content: "two " }, finish_reason: "stop" }] },
    ),
  anthropic: ({ input, cached, output, other }) =>
    stream(
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "one " } },
      {
        type: "message_delta",
        delta: { stop_reason: "end_turn" },
        usage: {
          input_tokens: input,
          output_tokens: output,
          cache_read_input_tokens: cached,
          cache_creation_input_tokens: other,
        },
      },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "two " } },
      { type: "message_stop" },
    ),
};

describe.each(Object.entries(replies))("usage from %s", (kind, replyWith) => {
  it("is sound whatever is reported", async () => {
    const { vendor, model } = await door({ kind });
    const count = fc.constantFrom<unknown>(...unsound, undefined, 0, 3, 900, 1e9);
    await fc.assert(
      fc.asyncProperty(fc.record({ input: count, cached: count, output: count, other: count }), async (counts) => {
        vendor.reply = () => replyWith(counts);
        const usage = (await ask(model)).usage!;
        for (const tokens of Object.values(usage)) expect(Number.isSafeInteger(tokens) && tokens >= 0).toBe(true);
        expect(usage.cachedTokens).toBeLessThanOrEqual(usage.inputTokens);
      }),
    );
  });

  it("is estimated in place of counts that are missing or unsound", async () => {
    const { vendor, model } = await door({ kind });
    for (const count of [undefined, ...unsound]) {
      vendor.reply = () => replyWith({ input: count, cached: count, output: count });
      expect((await ask(model)).usage).toEqual({ inputTokens: 43, cachedTokens: 0, outputTokens: 2 });
    }
  });
});

describe("usage", () => {
  const call = { id: "a", function: { name: "find", arguments: '{"city":"Bonn"}' } };
  const block = { type: "tool_use", id: "a", name: "find", input: { city: "Bonn" } };

  it.each([
    ["openai", { choices: [{ message: { content: null, tool_calls: [call] }, finish_reason: "tool_calls" }] }],
    ["anthropic", { content: [block], stop_reason: "tool_use" }],
  ])("counts the tool calls in a whole answer from %s that reports none", async (kind, body) => {
    const { vendor, model } = await door({ kind });
    vendor.reply = () => ({ status: 200, body });
    for (const streamed of [true, false]) {
      expect((await ask(model, {}, { streamed })).usage).toEqual({ inputTokens: 43, cachedTokens: 0, outputTokens: 5 });
    }
  });

  it("is estimated for embeddings with an unsound count", async () => {
    const { vendor, model } = await door();
    for (const prompt_tokens of unsound) {
      vendor.reply = () => ({ status: 200, body: { data: [{ embedding: [1] }], usage: { prompt_tokens } } });
      expect((await model.embed(cleared({ inputs: ["word"] }), callOf())).inputTokens).toBe(3);
    }
  });
});
