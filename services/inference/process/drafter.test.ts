import { describe, expect, it } from "vitest";
import { Drafter } from "./drafter.ts";
import { foresee } from "./foresight.ts";

const run = (from: number, length: number) => Array.from({ length }, (_, index) => from + index);

describe("a draft from the context", () => {
  function draftAfter(written: number[], room = 100) {
    const drafter = new Drafter({} as never, { tokens: [...run(100, 200), 7], text: "" });
    drafter.add(written, "");
    return drafter.draft(1, room, undefined);
  }

  it("grows as the copying goes on, in whole groups of rows and within its room", () => {
    expect(draftAfter([110])).toEqual([]);
    expect(draftAfter(run(110, 4))).toEqual(run(114, 3));
    expect(draftAfter(run(110, 40)).slice(0, 15)).toEqual(run(150, 15));
    expect(draftAfter(run(110, 40), 3)).toEqual(run(150, 3));
  });

  it("stops when the text leaves its source, and in an answer whose short matches lead nowhere", () => {
    expect(draftAfter([...run(110, 12), 8])).toEqual([]);
    const scattered = run(0, 20).flatMap((place) => [...run(110 + place * 5, 3), 1000 + place]);
    expect(draftAfter([...scattered, ...run(250, 3)])).toEqual([]);
  });
});

describe("what a grammar lets one foresee", () => {
  /** `_` is optional white space, `*` a string's text and `#` digits. */
  function seen(form: string, written: string, sources = "") {
    const free: Record<string, string> = { _: "[ \\n]*", "*": '[^"\\n]*', "#": "\\d*" };
    const begun = [...form].reduceRight((rest, char) => `(?:${free[char] ?? char.replace(/\W/, "\\$&")}${rest})?`, "");
    let text = written;
    const walk = {
      allows: (char: string) => new RegExp(`^${begun}$`).test(text + char),
      take(char: string) {
        text += char;
      },
    };
    return foresee(walk, { written, sources }).text;
  }
  const form = '{_"city":_"*",_"place":_{_"floor":_#_}_}';

  it("is keys and punctuation up to the next value, laid out like the answer so far", () => {
    expect(seen(form, '{\n    "city": "Oslo"')).toBe(',\n    "place": {\n        "floor": ');
    expect(seen(form, '{"city": "Oslo"')).toBe(', "place": {"floor": ');
    expect(seen(form, '{"city":"Oslo"')).toBe(',"place":{"floor":');
  });

  it("is the rest of a value that is being copied, and what closes it", () => {
    expect(seen(form, '{"city": "Tron', "Go to Trondheim now.")).toBe('dheim", "place": {"floor": ');
    expect(seen(form, '{\n  "city": "A",\n  "place": {\n    "floor": 1', "Floor 127.")).toBe("27\n  }\n}");
  });

  it("is nothing in free text", () => {
    expect(foresee({ allows: () => true, take() {} }, { written: "So", sources: "So on" }).text).toBe("");
  });
});
