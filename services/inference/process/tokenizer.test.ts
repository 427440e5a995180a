import fc from "fast-check";
import { getLlama, type LlamaModel } from "node-llama-cpp";
import { afterAll, beforeAll, expect, it } from "vitest";
import { testModel } from "../../../test/support/models.ts";
import { Tokenizer } from "./tokenizer.ts";
import { Vocabulary } from "./vocabulary.ts";

let model: LlamaModel;
let vocabulary: Vocabulary;
let tokenizer: Tokenizer;

beforeAll(async () => {
  const llama = await getLlama({ gpu: false, build: "never" });
  model = await llama.loadModel({ modelPath: (await testModel("tiny")).bundle.weightsPath, vocabOnly: true });
  vocabulary = new Vocabulary(model);
  tokenizer = new Tokenizer(model, vocabulary);
});
afterAll(() => model.llama.dispose());

const words = fc.constantFrom("every", "one", " ", "  ", "\n", " != ", " .", "42", "é", "🦉", "<|im_", "end|>");
const textOf = (unit: fc.Arbitrary<string>) => fc.string({ unit, maxLength: 6 });
const marked = textOf(fc.oneof(words, fc.constantFrom("<|im_start|>", "<|im_end|>")));

it("tokenises segments as their whole text, wherever they are cut", () => {
  const plain = textOf(words.filter((word) => !word.includes("|")));
  const segment = fc.oneof(
    fc.record({ text: marked, trusted: fc.constant(true) }),
    fc.record({ text: plain.filter((text) => text !== ""), trusted: fc.constant(false) }),
  );
  fc.assert(
    fc.property(fc.array(segment), (segments) => {
      expect(tokenizer.prompt(segments)).toEqual(model.tokenize(segments.map(({ text }) => text).join(""), true));
    }),
  );
});

it("makes no control token from untrusted text, and spells every text back", () => {
  fc.assert(
    fc.property(fc.array(fc.oneof(marked, fc.string({ unit: "grapheme-composite" }))), (texts) => {
      const tokens = tokenizer.prompt(texts.map((text) => ({ text, trusted: false })));
      expect(tokens.filter((token) => vocabulary.spelling(token) === undefined)).toEqual([]);
      // The vocabulary lacks the bytes that begin the last planes of Unicode.
      fc.pre(!/[\u{40000}-\u{10ffff}]/u.test(texts.join("")));
      expect(Buffer.concat(tokens.map((token) => vocabulary.bytes(token))).toString()).toBe(texts.join(""));
    }),
  );
});

it("knows that a long text is too long, and never says so of one that fits", async () => {
  const segments = [{ text: "A sentence of ordinary words. ".repeat(2000), trusted: false }];
  const { length } = tokenizer.prompt(segments);
  expect([await tokenizer.exceeds(segments, length), await tokenizer.exceeds(segments, 8192)]).toEqual([false, true]);
});
