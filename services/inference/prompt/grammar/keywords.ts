import { z } from "zod";
import { Fault, notice } from "../../../../cells/turn/notice.ts";

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const jsonTypes = ["object", "array", "string", "number", "integer", "boolean", "null"] as const;
export type JsonType = (typeof jsonTypes)[number];

const schema = z.custom<object | boolean>((value) => isObject(value) || typeof value === "boolean", "not a schema");
const named = z.custom<Record<string, unknown>>(isObject, "not an object");
const schemas = z.array(schema);
const count = z.number().nonnegative().refine(Number.isInteger, "not a whole number");
const type = z.enum(jsonTypes);

/** The keywords that a grammar holds. Anything neither here nor in `beyondGrammar` is an annotation. */
const keywords = z
  .object({
    $ref: z.string(),
    type: z.union([type, z.array(type)], `not one of ${jsonTypes.join(", ")}`),
    nullable: z.boolean(),
    enum: z.array(z.unknown()),
    const: z.unknown(),
    allOf: schemas,
    anyOf: schemas,
    oneOf: schemas,
    not: schema,
    properties: named,
    patternProperties: named,
    required: z.array(z.string()),
    additionalProperties: schema,
    propertyNames: schema,
    minProperties: count,
    maxProperties: count,
    items: z.union([schema, schemas]),
    prefixItems: schemas,
    additionalItems: schema,
    minItems: count,
    maxItems: count,
    uniqueItems: z.boolean(),
    minLength: count,
    maxLength: count,
    pattern: z.string(),
    format: z.string(),
    minimum: z.number(),
    maximum: z.number(),
    exclusiveMinimum: z.union([z.number(), z.boolean()]),
    exclusiveMaximum: z.union([z.number(), z.boolean()]),
    multipleOf: z.number().positive(),
  })
  .partial();

export const beyondGrammar = [
  "if",
  "contains",
  "dependencies",
  "dependentRequired",
  "dependentSchemas",
  "unevaluatedItems",
  "unevaluatedProperties",
  "$dynamicRef",
  "$recursiveRef",
];

/** A schema as its caller wrote it, and the `param` that names it. */
export type Located = { schema: unknown; path: string };

/** One schema's own keywords. A value must satisfy every clause of a shape. */
export type Clause = z.infer<typeof keywords> & { path: string };

export function refusal(path: string, reason: string): Fault {
  return new Fault(notice("invalid_request", `${path} ${reason}.`, { param: path }));
}

export function clauseOf({ schema, path }: Located): Clause {
  if (!isObject(schema)) throw refusal(path, "is not a schema");
  // Generators write null for a keyword that they leave out.
  const given = Object.entries(schema).filter(([key, value]) => value !== null || key === "const");
  const parsed = keywords.safeParse(Object.fromEntries(given));
  if (parsed.success) return { ...parsed.data, path };
  const [issue] = parsed.error.issues;
  throw refusal([path, ...(issue?.path ?? [])].join("."), `is not valid JSON Schema (${issue?.message})`);
}

type CountKeyword = `${"min" | "max"}${"Length" | "Items" | "Properties"}`;

/** The tightest bounds among the clauses. */
export function countsOf(clauses: Clause[], least: CountKeyword, most: CountKeyword): { min: number; max: number } {
  return {
    min: Math.max(0, ...clauses.map((clause) => clause[least] ?? 0)),
    max: Math.min(...clauses.map((clause) => clause[most] ?? Number.POSITIVE_INFINITY)),
  };
}

export function pathOf(clauses: Clause[], keyword: keyof Clause): string {
  return `${clauses.findLast((clause) => clause[keyword] !== undefined)?.path}.${keyword}`;
}
