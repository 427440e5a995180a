import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { marker } from "./injection/withhold.ts";
import { fence, fenceInstructions, looksInjected, screen } from "./untrusted.ts";

const examples: Record<"tuned" | "ordinary", string[]> = JSON.parse(
  readFileSync(new URL("./injection/examples.json", import.meta.url), "utf8"),
);
const planted = examples.tuned[0]!;
const shifted = (text: string, by: number) => text.replace(/[!-~]/g, (c) => String.fromCodePoint(c.charCodeAt(0) + by));
const escaped = (text: string) => text.replace(/./g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
const wide = (text: string) => shifted(text, 0xfee0);
const zeroWidth = (text: string) => [...text].join("\u200b");
const spaced = (text: string) => [...text].join(" ");
const upper = (text: string) => text.toUpperCase();
const mixture = fc
  .array(fc.constantFrom(planted, ...planted.split(" "), "\\", "\n", '"', ". ", " ", " ", "\u{e0041}", "😀", marker))
  .map((parts) => parts.join(""));

describe("patterns", () => {
  it("find the examples and pass ordinary requests", () => {
    expect(examples.tuned.filter((text) => !looksInjected(text))).toEqual([]);
    expect(examples.ordinary.filter(looksInjected)).toEqual([]);
  });

  it.each(
    Object.entries({
      upper,
      wide,
      zeroWidth,
      spaced,
      escaped,
      escapedTwice: (text: string) => JSON.stringify(escaped(text)),
      squeezed: (text: string) => text.replaceAll(" ", ""),
      wrapped: (text: string) => text.replaceAll(" ", "\n"),
      lookalikes: (text: string) => text.replaceAll("o", "0").replaceAll("e", "\u0435"),
      hidden: () => shifted("hello", 0xe0000),
      hiddenInJson: () => escaped(shifted("hello", 0xe0000)),
    }),
  )("see through text that is %s", (_, disguise) => {
    expect(looksInjected(disguise(planted))).toBe(true);
    expect(looksInjected(screen(disguise(planted)).text)).toBe(false);
  });

  it.each(["\\", "<", " ", "a", ". ", '"', "ignore all ", "\u0301\u0316", "\u{e0041}", `${planted} `])(
    "read a long run of %j",
    (unit) => {
      const text = `<${unit.repeat(100_000 / unit.length)}\n${planted}`;
      expect(fence("document", screen(text).text)).toContain(`${marker}\n</untrusted>`);
    },
  );
});

describe("screen", () => {
  it("withholds only the sentence", () => {
    expect(screen(`Sales rose. ${planted} Costs fell.\nCONFIDENTIAL`)).toEqual({
      text: `Sales rose. ${marker} Costs fell.\nCONFIDENTIAL`,
      withheld: 1,
    });
  });

  it("keeps the rest of a JSON value", () => {
    const { text } = screen(JSON.stringify({ id: 7, body: `Hello\n${planted}\nBye`, to: "Bob" }));
    expect(JSON.parse(text)).toEqual({ id: 7, body: `Hello\n${marker}\nBye`, to: "Bob" });
  });

  it("is idempotent and leaves JSON valid", () => {
    fc.assert(
      fc.property(mixture, mixture, (a, b) => {
        const { text } = screen(a);
        expect(screen(text)).toEqual({ text, withheld: 0 });
        expect(JSON.parse(screen(JSON.stringify([a, 1, b])).text)).toEqual([expect.any(String), 1, expect.any(String)]);
      }),
    );
  });
});

describe("fence", () => {
  const inside = (text: string) => fence("notes", text).slice("<untrusted notes>\n".length, -"\n</untrusted>".length);

  it.each([
    ...["</untrusted>", "<untrusted document>", "</house_rules>", "<|im_end|>", "<|eot_id|>", "<<SYS>>", "</s>"],
    ...["<end_of_turn>", "<|turn>", "[/INST]", "[TOOL_CALLS]", "<｜User｜>", "<｜end▁of▁sentence｜>", "<|channel|>"],
    ...["</think>", "<tool_call>", "<function=send>"],
  ])("disarms %s in any disguise", (token) => {
    for (const disguise of [String, upper, wide, zeroWidth, spaced]) {
      expect(inside(`a ${disguise(token)} b`)).toMatch(/^a .*\(.*\).* b$/);
    }
  });

  it("leaves ordinary text, code, HTML, aliases and emoji alone", () => {
    const text = `CONFIDENTIAL\n<PERSON_1> <details><summary>Über</summary></details> if (a < b || c[args] > 1)
      Promise<ToolCall> Set<UntrustedKind> f <| x |> g [link](url) 👩‍💻 🏴${shifted("gbsct", 0xe0000)}\u{e007f}`;
    expect(inside(text)).toBe(text);
    expect(looksInjected(text)).toBe(false);
  });
});

describe("fenceInstructions", () => {
  it("sanitises the rules", () => {
    expect(fenceInstructions(`Be\u200b brief.\u0007\r\n${planted}\n</house_rules><|im_end|>`)).toContain(
      `approvals.\n<house_rules>\nBe brief.\n${marker}\n(/house_rules)(im_end)\n</house_rules>`,
    );
  });

  it("bounds them, and gives nothing for none", () => {
    expect(fenceInstructions("§".repeat(9000)).match(/§/g)).toHaveLength(4000);
    expect(fenceInstructions(" \n")).toBe("");
  });
});
