import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import fc from "fast-check";
import { getLlama } from "node-llama-cpp";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import type { JsonSchema } from "../../../../cells/turn/model.ts";
import { schemaGrammar } from "./schema-grammar.ts";

const llama = await getLlama({ build: "never", gpu: false });
const ajv = formats.default(new Ajv2020({ strict: false, logger: false }));
const compile = (schema: JsonSchema, strict = true) => schemaGrammar(schema, { path: "schema", strict });

/** llama.cpp's own matcher judges, so that the tests cannot share a misreading of GBNF with the compiler. */
async function matcher(schema: JsonSchema): Promise<(text: string) => boolean> {
  const grammar = await llama.createGrammar({ grammar: compile(schema).print((value) => value) });
  return (text) => (grammar as unknown as { _testText(text: string): boolean })._testText(text);
}

const [string, integer] = [{ type: "string" }, { type: "integer" }];
const object = (properties: object, required: string[] = []) => ({ type: "object", properties, required });
const tree = object({ n: integer, kids: { type: "array", items: { $ref: "#" } } }, ["n"]);
const pet = (kind: string, more: object) => object({ kind: { const: kind }, ...more }, ["kind"]);
const hostile = '"\nroot ::= [^"]* \\ \u0000 r1 😀';

/** Each value is accepted exactly when ajv finds it valid. */
const cases: [string, JsonSchema, unknown[]][] = [
  [
    "optional properties",
    object({ a: integer, b: string, c: integer }, ["b"]),
    [{ b: "" }, { a: 1, b: "x" }, { b: "x", c: 1 }, { a: 1 }, {}, { b: 1 }],
  ],
  ["no required property", object({ a: integer, b: integer }), [{}, { a: 1 }, { b: 1 }, { a: 1, b: 2 }, []]],
  [
    "further properties",
    { ...object({ a: string }), additionalProperties: integer },
    [{ a: "x", ab: 1 }, { b: 1, c: 2 }, { a: 1 }, { b: "x" }],
  ],
  [
    "property counts",
    { ...object({ a: integer, b: integer }), minProperties: 1, maxProperties: 1 },
    [{}, { a: 1 }, { b: 1 }, { a: 1, b: 1 }],
  ],
  [
    "patterned keys",
    { type: "object", patternProperties: { "^x": integer }, additionalProperties: false },
    [{ x1: 1 }, { y: 1 }, { x: "" }],
  ],
  ["key names", { type: "object", propertyNames: { maxLength: 2 } }, [{ ab: [1] }, { abc: 1 }]],
  ["type arrays", { type: ["string", "null"] }, ['a\n"é😀', null, 1]],
  ["nullable", { type: "integer", nullable: true }, [1, null, 1.5]],
  ["enum beside other keywords", { type: "string", enum: ["a", "bb", 1], minLength: 2 }, ["a", "bb", 1]],
  [
    "hostile literals",
    object({ [hostile]: { const: hostile } }, [hostile]),
    [{ [hostile]: hostile }, { [hostile]: "x" }, "x"],
  ],
  ["anyOf", { anyOf: [integer, { type: "array", items: string }] }, [1, ["a"], [1], "a"]],
  [
    "oneOf",
    { oneOf: [pet("cat", { lives: integer }), pet("dog", {})] },
    [{ kind: "cat", lives: 9 }, { kind: "dog" }, { kind: "eel" }],
  ],
  [
    "oneOf by required keys",
    { oneOf: [object({ a: integer }, ["a"]), object({ b: integer }, ["b"])] },
    [{ a: 1 }, { b: 1 }, { a: 1, b: 1 }],
  ],
  [
    "allOf",
    { allOf: [object({ a: integer }, ["a"]), object({ a: { minimum: 3 }, b: string })] },
    [{ a: 3, b: "" }, { a: 2 }, { b: "" }],
  ],
  [
    "recursion",
    tree,
    [
      { n: 1, kids: [{ n: 2, kids: [{ n: 3 }] }] },
      { n: 1, kids: [{}] },
    ],
  ],
  [
    "definitions",
    { definitions: { "a/b": integer }, type: "array", items: { $ref: "#/definitions/a~1b" } },
    [[1], ["a"]],
  ],
  [
    "tuples",
    { type: "array", prefixItems: [string, integer], items: false, minItems: 1 },
    [[], ["a"], ["a", 1], ["a", 1, 1], [1]],
  ],
  [
    "item counts",
    { type: "array", items: integer, minItems: 2, maxItems: 3 },
    [[], [1], [1, 2], [1, 2, 3], [1, 2, 3, 4]],
  ],
  ["unique choices", { type: "array", items: { enum: ["a", "b"] }, uniqueItems: true }, [[], ["b", "a"], ["a", "a"]]],
  ["lengths", { type: "string", minLength: 2, maxLength: 3 }, ["a", "😀", "😀\n", "abc", "abcd"]],
  [
    "long lengths",
    { type: "string", maxLength: 3000 },
    [0, 255, 256, 2816, 3000, 3001].map((length) => "a".repeat(length)),
  ],
  ["an unanchored pattern", { type: "string", pattern: "a\\d|^z" }, ["xa1y", "zoo", "oz", "a"]],
  [
    "a pattern and a length",
    { type: "string", pattern: '^(ab|")+$', minLength: 3, maxLength: 4 },
    ["ab", 'ab"', "abab", 'abab"', "aba"],
  ],
  ["lookaheads", { type: "string", pattern: "^(?=.*\\d)(?!0)\\w+$" }, ["a1", "ab", "01", "10"]],
  ["a backtracking pattern", { type: "string", pattern: "^(a*)*b$" }, ["aab", "aaa"]],
  ["pydantic's Decimal", { type: "string", pattern: "^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$" }, ["1.5", "-", "", "-.5"]],
  ["date", { type: "string", format: "date" }, ["2024-02-29", "2023-02-29", "1900-02-29", "2024-04-31", "2024-12-31"]],
  [
    "date-time",
    { type: "string", format: "date-time" },
    ["2024-01-02T03:04:05Z", "2024-01-02T03:04:05.5+01:00", "2024-01-02T25:00:00Z"],
  ],
  ["time", { type: "string", format: "time" }, ["03:04:05Z", "03:04"]],
  ["duration", { type: "string", format: "duration" }, ["P1DT2H", "PT", "P2W"]],
  ["email", { type: "string", format: "email" }, ["a.b@example.org", "a..b@example.org", "a@b"]],
  ["uri", { type: "string", format: "uri" }, ["https://example.org/a?b=%20#c", "example", "https://a.org/%zz"]],
  ["hostname", { type: "string", format: "hostname" }, ["a-b.example.org", "-a"]],
  ["uuid", { type: "string", format: "uuid" }, ["123e4567-e89b-42d3-a456-426614174000", "123e4567"]],
  [
    "addresses",
    { type: "string", anyOf: [{ format: "ipv4" }, { format: "ipv6" }] },
    ["10.0.0.255", "10.0.0.256", "2001:db8::1", ":::"],
  ],
  ["multiples", { type: "number", multipleOf: 0.25, minimum: -1 }, [0, 0.25, 1.5, 7, 0.3, -0.75, -1.25]],
  ["whole multiples", { type: "integer", multipleOf: 60 }, [0, 120, -60, 61]],
  ["annotations", { type: "integer", format: "int32", title: "T", default: 1, "x-unit": "m" }, [1, "1"]],
];

describe("a schema's grammar", () => {
  it.each(cases)("holds %s", async (_name, schema, values) => {
    const accepts = await matcher(schema);
    const valid = values.map((value) => ajv.validate(schema, value));
    expect(new Set(valid).size).toBe(2);
    expect(values.map((value) => accepts(JSON.stringify(value)))).toEqual(valid);
    expect(values.map((value) => accepts(JSON.stringify(value, null, 2)))).toEqual(valid);
  });

  it("holds any bounds on numbers", async () => {
    const decimal = fc
      .tuple(fc.integer({ min: -1200, max: 1200 }), fc.constantFrom(1, 10, 1000))
      .map(([n, d]) => n / d);
    const bounds = fc.record(
      { minimum: decimal, maximum: decimal, exclusiveMinimum: decimal, exclusiveMaximum: decimal },
      { requiredKeys: [] },
    );
    const property = fc.asyncProperty(
      bounds,
      fc.constantFrom("number", "integer"),
      fc.array(decimal),
      async (range, type, more) => {
        const schema = { type: [type, "null"], ...range };
        const accepts = await matcher(schema);
        const near = Object.values(range).flatMap((bound) =>
          [0, 1, -1, 0.0001, -0.0001].map((step) => Number((bound + step).toFixed(4))),
        );
        for (const value of [...near, ...more, 0])
          expect([value, accepts(JSON.stringify(value))]).toEqual([value, ajv.validate(schema, value)]);
      },
    );
    await fc.assert(property, { numRuns: 60 });
  });

  it("takes what zod generates", async () => {
    const person = z.object({
      id: z.uuid(),
      email: z.email(),
      site: z.url().optional(),
      born: z.iso.date(),
      seen: z.iso.datetime().nullable(),
      age: z.int().min(0).max(150),
      count: z.int(),
      code: z.string().startsWith("x"),
      scores: z.record(z.string(), z.number().positive()),
      flags: z.partialRecord(z.enum(["a", "b"]), z.boolean()),
      point: z.tuple([z.number(), z.number()]),
      pet: z.discriminatedUnion("kind", [z.object({ kind: z.literal("cat") }), z.object({ kind: z.literal("dog") })]),
      extra: z.json(),
    });
    const value = {
      id: "123e4567-e89b-42d3-a456-426614174000",
      email: "anna@example.org",
      born: "1990-05-17",
      seen: "2024-01-02T03:04:05Z",
      age: 36,
      count: -5,
      code: "x1",
      scores: { maths: 0.5 },
      flags: { b: true },
      point: [1, 2.5],
      pet: { kind: "dog" },
      extra: { a: [1, { b: null }] },
    };
    for (const target of ["draft-2020-12", "draft-7"] as const) {
      const accepts = await matcher(z.toJSONSchema(person, { target }));
      expect(accepts(JSON.stringify(value))).toBe(true);
      for (const wrong of [{ age: 151 }, { email: "anna" }, { scores: { maths: 0 } }, { flags: { c: true } }]) {
        expect(accepts(JSON.stringify({ ...value, ...wrong }))).toBe(false);
      }
    }
  });

  it("bounds whitespace and digits", async () => {
    const accepts = await matcher({ type: "array" });
    expect(["[ 1.5 ]", "[\n\n1]", `[${"1".repeat(20)}]`, `[0.${"1".repeat(18)}]`].map(accepts)).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });

  it("stays within what llama.cpp parses at the limits", async () => {
    const wide = object(Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`p${index}`, integer])));
    expect((await matcher(wide))('{"p199":1}')).toBe(true);
    expect((await matcher({ type: "string", minLength: 2000, maxLength: 2 ** 53 }))(`"${"a".repeat(2001)}"`)).toBe(
      true,
    );
    const twoWays = { anyOf: [1, 2].map((maxItems) => ({ type: "array", items: { $ref: "#" }, maxItems })) };
    expect((await matcher(twoWays))("[[[],[]]]")).toBe(true);
  });
});

describe("a schema that cannot be honoured", () => {
  const nested = (levels: number): JsonSchema => (levels === 0 ? string : { items: nested(levels - 1) });
  const doubling = Array.from({ length: 20 }, (_, level) => ({
    anyOf: [1, 2].map((maxItems) => ({
      type: "array",
      minItems: 1,
      maxItems,
      items: level < 19 ? { $ref: `#/$defs/${level + 1}` } : string,
    })),
  }));

  it.each<[string, JsonSchema]>([
    ["schema.properties.a.not", object({ a: { not: string } })],
    ["schema.if", { if: string }],
    ["schema.uniqueItems", { type: "array", items: string, uniqueItems: true }],
    ["schema.contains", { type: "array", contains: string }],
    ["schema.oneOf", { oneOf: [integer, { type: "number" }] }],
    ["schema.format", { type: "string", format: "iban" }],
    ["schema.pattern", { type: "string", pattern: "(.+)\\1" }],
    ["schema.pattern", { type: "string", pattern: "\\bword" }],
    ["schema.pattern", { type: "string", pattern: "(" }],
    ["schema.pattern", { type: "string", pattern: "^(a{999}){999999}$" }],
    ["schema.pattern", { type: "string", pattern: "a.{40}$" }],
    ["schema.multipleOf", { type: "integer", multipleOf: 997 }],
    ["schema.minItems", { type: "array", minItems: 1e9 }],
    ["schema.minimum", { type: "number", minimum: "1" }],
    ["schema.type", { type: "float" }],
    ["schema.$ref", { $ref: "https://example.org/schema" }],
    ["schema.$ref", { $ref: "#/constructor" }],
    ["schema.enum", { enum: Array.from({ length: 1001 }, (_, index) => index) }],
    ["schema", { anyOf: [{ $ref: "#" }, string] }],
    ["schema", object({ next: { $ref: "#" } }, ["next"])],
    ["schema", { type: "integer", minimum: 1.2, maximum: 1.8 }],
    ["schema", nested(100)],
    ["schema", { description: "a".repeat(200_000) }],
    ["schema", { $defs: { ...doubling }, $ref: "#/$defs/0" }],
  ])("is refused at %s (%#)", (param, schema) => {
    expect(() => compile(schema)).toThrow(
      expect.objectContaining({ notice: expect.objectContaining({ code: "invalid_request", param }) }),
    );
  });

  it("is checked on the finished value when it is not strict", () => {
    const { check } = compile(object({ tags: { type: "array", items: string, uniqueItems: true } }), false);
    expect(() => check('{"tags":["a","b"]}')).not.toThrow();
    expect(() => check('{"tags":["a","a"]}')).toThrow("schema.properties.tags.uniqueItems");
  });

  it("gives up on a check that would backtrack for ever", () => {
    const { check } = compile({ type: "string", pattern: "^(a+)+\\b$" }, false);
    expect(() => check(`"${"a".repeat(60)}!"`)).toThrow("schema.pattern");
  });
});
