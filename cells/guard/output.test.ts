import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { detect } from "../../test/support/scripted.ts";
import type { Delta } from "../turn/model.ts";
import { Aliases } from "./aliases.ts";
import { Intercept } from "./intercept.ts";
import { type ValueKind, valueKinds } from "./kinds.ts";
import { OutputGuard } from "./output.ts";

const card = "4111 1111 1111 1111";

function guardOf(hidden: readonly ValueKind[] = [], typed = "", json = false) {
  const aliases = new Aliases(["I typed <PERSON_1> myself"]);
  aliases.aliasFor("PERSON", 'Zoë "Zo" Müller');
  aliases.aliasFor("EMAIL", "zoe@example.org");
  aliases.aliasFor("CREDENTIAL", "hunter2");
  aliases.aliasFor("CARD", card);
  return new OutputGuard(aliases, hidden.length > 0 ? new Intercept(detect, new Set(hidden), [typed]) : undefined, {
    tools: [{ name: "zoe@example.org", parameters: {} }],
    format: { type: json ? "json" : "text" },
  });
}

function through(guard: OutputGuard, pieces: string[], type: "text" | "tool_arguments" = "text", ended = true) {
  const shown: Delta[] = [];
  if (type === "tool_arguments") guard.push({ type: "tool_call", index: 0, id: "c", name: "t" }, shown);
  for (const text of pieces) guard.push({ type, index: 0, text }, shown);
  if (ended) guard.end(shown);
  return shown.map((event) => (event.type === "tool_call" ? "" : event.text)).join("");
}

describe("restoring", () => {
  it("puts values back, and leaves an alias that the user typed or that nobody made", () => {
    expect(through(guardOf(), [..."<PERSON_2>, <<EMAIL_1>>, _EMAIL_1_, <PERSON_1>, <IBAN_9> <PERS"])).toBe(
      'Zoë "Zo" Müller, <zoe@example.org>, zoe@example.org, <PERSON_1>, <IBAN_9> <PERS',
    );
  });

  it("keeps arguments JSON, reads escaped brackets, and never restores a credential into a call", () => {
    const json = '{"to":"\\u003cPERSON_2\\u003E","key":"<CREDENTIAL_1>","path":"\\\\u003c"}';
    expect(JSON.parse(through(guardOf(), [...json], "tool_arguments"))).toEqual({
      to: 'Zoë "Zo" Müller',
      key: "<CREDENTIAL_1>",
      path: "\\u003c",
    });
    expect(through(guardOf(), ["<CREDENTIAL_1>"])).toBe("hunter2");
    expect(JSON.parse(through(guardOf([], "", true), ['{"a":"<PERSON_2>"}']))).toEqual({ a: 'Zoë "Zo" Müller' });
  });

  it.each([
    ["a < b <div", "a < b <div"],
    ["Dear <PERS", "Dear "],
    ["Hi \ud83d", "Hi "],
  ])("holds back only what could become an alias or a character: %j", (text, shown) => {
    expect(through(guardOf(), [text], "text", false)).toBe(shown);
  });
});

describe("the intercept", () => {
  it("masks what the reader is not cleared for, restored or not, unless they typed it", () => {
    const text = [...`Use ${card} or <CARD_1>, zoe@example.org.`];
    expect(through(guardOf(["CARD"]), text)).toBe("Use [CARD] or [CARD], zoe@example.org.");
    expect(through(guardOf(["CARD"], "Mine is 4111111111111111"), text)).toContain(card);
  });

  it("masks an alias by its kind, whatever stands around it", () => {
    expect(through(guardOf(["CARD"]), ["X<CARD_1>0"])).toBe("X[CARD]0");
  });

  it("restores a tool's name only to one that was declared", () => {
    const shown: Delta[] = [];
    const guard = guardOf();
    for (const [index, name] of ["_EMAIL_1_", "_CREDENTIAL_1_"].entries())
      guard.push({ type: "tool_call", index, id: "c", name }, shown);
    expect(shown).toMatchObject([{ name: "zoe@example.org" }, { name: "_CREDENTIAL_1_" }]);
  });

  it("leaves arguments valid JSON", () => {
    expect(through(guardOf(["CARD"]), [...'{"card": 4111111111111111, "n": 1.0}'], "tool_arguments")).toBe(
      '{"card": "[CARD]", "n": 1.0}',
    );
  });

  it("lets prose flow, and a long run of numbers too", () => {
    expect(through(guardOf(["CARD"]), ["The card is 4111 11"], "text", false)).toBe("The card is ");
    expect(through(guardOf(["CARD"]), ["7; ".repeat(400)], "text", false).length).toBeGreaterThan(900);
  });

  it("finds a value that its context gives away", () => {
    expect(
      through(guardOf(["BIRTH_DATE", "IBAN"]), [
        ..."She was born on 3 March 1980 and pays from GB82 WEST 1234 5698 7654 32 monthly.",
      ]),
    ).toBe("She was born on [BIRTH_DATE] and pays from [IBAN] monthly.");
  });
});

it("gives the same text for any split of a stream", () => {
  const pieces = [
    "<PERSON_2>",
    "<EMAIL_1>",
    "_CARD_1_",
    "<",
    "_",
    "PERSON_",
    "2",
    ">",
    "\\u003c",
    "\\u003e",
    "\\",
    card,
    "zoe@example.org",
  ];
  const words = ["Mr Okafor", "born 03.04.1980", "é", "😀", "東京", " ", " ", "\n", "and", '"', "12 ".repeat(100)];
  const text = fc.array(fc.constantFrom(...pieces, ...words), { maxLength: 20 }).map((parts) => parts.join(""));
  const hidden = fc.constantFrom<readonly ValueKind[]>([], ["CARD", "EMAIL"], valueKinds);
  const type = fc.constantFrom("text" as const, "tool_arguments" as const);
  const property = fc.property(
    text,
    fc.array(fc.nat(), { maxLength: 40, size: "max" }),
    hidden,
    type,
    (whole, cuts, kinds, place) => {
      const places = [0, ...cuts.map((cut) => cut % (whole.length + 1)).sort((one, other) => one - other)];
      const split = places.map((from, at) => whole.slice(from, places[at + 1]));
      expect(through(guardOf(kinds), split, place)).toBe(through(guardOf(kinds), [whole], place));
    },
  );
  fc.assert(property, { numRuns: 1000 });
});
