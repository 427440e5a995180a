import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type ProfileName, profileNames } from "./names.ts";
import { detectProfile, profiles } from "./profiles.ts";
import type { Reading } from "./reader.ts";
import { StopSequences } from "./stop-sequences.ts";

function read(profile: ProfileName, chunks: string[], thinking = false): string[][] {
  const reader = profiles[profile].reader({ thinking });
  const readings: Reading[] = [...chunks.flatMap((chunk) => reader.read(chunk)), ...reader.end()];
  const parts: string[][] = [];
  for (const reading of readings) {
    const last = parts.at(-1);
    if (reading.type === "tool_call") parts.push([reading.type, reading.name]);
    else if (last?.[0] === reading.type) last[1] += reading.text;
    else parts.push([reading.type, reading.text]);
  }
  return parts;
}

function split(text: string, cuts: number[]): string[] {
  const places = [0, ...cuts.map((cut) => cut % (text.length + 1)).sort((a, b) => a - b)];
  return places.map((from, index) => text.slice(from, places[index + 1]));
}

const thought = [
  ["thinking", "Hm."],
  ["text", "Yes."],
];
const analysis = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant";

describe("protocol profiles", () => {
  it.each<[ProfileName, string]>([
    ["think-tags", "<think>\nHm.</think>\n\nYes."],
    ["deepseek", "<think>Hm.</think>Yes.<｜end▁of▁sentence｜>"],
    ["gemma", "<|channel>thought\nHm.<channel|>Yes.<turn|>"],
    ["harmony", `${analysis}<|channel|>final<|message|>Yes.<|return|>`],
  ])("%s makes thinking its own part, a character at a time", (profile, text) => {
    expect(read(profile, [...text])).toEqual(thought);
  });

  it("reads thinking that the template opened", () => {
    expect(read("think-tags", ["Hm.</th", "ink>\nYes."], true)).toEqual(thought);
  });

  it("keeps a closing tag out of the answer even when nothing opened it", () => {
    expect(read("think-tags", ["</think>\n\nYes."])).toEqual([["text", "Yes."]]);
  });

  it.each([
    `${analysis}<|channel|>commentary to=functions.get_weather <|constrain|>json<|message|>{}<|call|>`,
    `${analysis} to=functions.get_weather<|channel|>commentary json<|message|>{}`,
    " to=functions.get_weather<|channel|>commentary<|message|>{}",
  ])("keeps Harmony's markers out of a tool's name: %s", (text) => {
    expect(read("harmony", [...text]).slice(-2)).toEqual([
      ["tool_call", "get_weather"],
      ["tool_arguments", "{}"],
    ]);
  });

  it.each<[ProfileName, string]>([
    ["plain", "<think>a</think><|channel|><end_of_turn>"],
    ["think-tags", "<|channel|>final<|message|><end_of_turn><｜User｜> <thi"],
    ["gemma", "<think>a</think><|channel|>"],
    ["harmony", " to <think>a</think><end_of_turn>"],
  ])("%s leaves other protocols' markers alone", (profile, text) => {
    expect(read(profile, [...text])).toEqual([["text", text]]);
  });

  it("holds back only what could still be a marker", () => {
    const reader = profiles["think-tags"].reader();
    expect(reader.read("a < b <th")).toEqual([{ type: "text", text: "a < b " }]);
    expect(reader.read("e")).toEqual([{ type: "text", text: "<the" }]);
  });

  it.each(profileNames)("%s reads any split of a stream alike", (profile) => {
    const pieces = `<think> </think> <|channel|> <|message|> <|end|> <|start|> <|call|> <|constrain|> analysis final
      to=functions.f <|channel>thought <channel|> <end_of_turn> <｜User｜> < <| </ a 😀`.split(/\s+/);
    const stream = fc.array(fc.constantFrom(...pieces, " ", "\n", " to="), { maxLength: 24, size: "max" });
    const property = fc.property(
      stream,
      fc.array(fc.nat(), { maxLength: 40, size: "max" }),
      fc.boolean(),
      (parts, cuts, opened) => {
        const text = parts.join("");
        expect(read(profile, split(text, cuts), opened)).toEqual(read(profile, [text], opened));
      },
    );
    fc.assert(property, { numRuns: 500 });
  });

  it("detects a profile from the template, else the name, else takes think tags", () => {
    expect(detectProfile({ name: "x", chatTemplate: "<|channel|>final" })).toBe("harmony");
    expect(detectProfile({ name: "x", chatTemplate: "<｜Assistant｜>" })).toBe("deepseek");
    expect(detectProfile({ name: "x", architecture: "gemma3" })).toBe("gemma");
    expect(detectProfile({ name: "openai/gpt-oss-20b" })).toBe("harmony");
    expect(detectProfile({ name: "gemma-tuned", chatTemplate: "<|im_start|>" })).toBe("think-tags");
    expect(detectProfile({ name: "unheard-of" })).toBe("think-tags");
  });
});

describe("stop sequences", () => {
  it("cut before the sequence that ends first, however the stream is split", () => {
    const text = fc.string({ unit: fc.constantFrom("a", "b", "c"), maxLength: 20, size: "max" });
    const sequence = fc.string({ unit: fc.constantFrom("a", "b", "c"), minLength: 1, maxLength: 4 });
    const property = fc.property(
      text,
      fc.array(sequence, { maxLength: 3 }),
      fc.array(fc.nat()),
      (whole, sequences, cuts) => {
        const stops = new StopSequences(sequences);
        const shown =
          split(whole, cuts)
            .map((chunk) => stops.read(chunk))
            .join("") + stops.end();
        const prefixes = [...whole].map((_, index) => whole.slice(0, index + 1));
        const first = prefixes.find((prefix) => sequences.some((each) => prefix.endsWith(each)));
        expect(shown + (stops.matched ?? "")).toBe(first ?? whole);
        expect(sequences.some((each) => shown.includes(each))).toBe(false);
      },
    );
    fc.assert(property, { numRuns: 500 });
  });
});
