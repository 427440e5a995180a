import { isDeepStrictEqual } from "node:util";
import type { Context } from "./context.ts";
import { type Clause, isObject, type JsonType, jsonTypes, refusal } from "./keywords.ts";
import { limits } from "./limits.ts";
import { admitsNumber } from "./numbers.ts";
import { admitsString } from "./strings.ts";

/** The keywords that apply to each type. */
export const keywordsOf = {
  object: [
    "properties",
    "required",
    "additionalProperties",
    "patternProperties",
    "propertyNames",
    "minProperties",
    "maxProperties",
  ],
  array: ["items", "prefixItems", "minItems", "maxItems", "uniqueItems"],
  string: ["minLength", "maxLength", "pattern", "format"],
  number: ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
} as const satisfies Partial<Record<JsonType, (keyof Clause)[]>>;

export function typesOf(clauses: Clause[]): JsonType[] {
  const allows = ({ type }: Clause, candidate: JsonType): boolean => {
    const named = [type ?? candidate].flat();
    return named.includes(candidate) || (candidate === "integer" && named.includes("number"));
  };
  return jsonTypes.filter((candidate) => clauses.every((clause) => allows(clause, candidate)));
}

/** The values of the first `const` or `enum`, if there is one. */
export function listedValues(clauses: Clause[]): unknown[] | undefined {
  for (const clause of clauses) {
    if (clause.const !== undefined) return [clause.const];
    if (clause.enum === undefined) continue;
    if (clause.enum.length > limits.enumValues)
      throw refusal(`${clause.path}.enum`, `has over ${limits.enumValues} values`);
    return clause.enum;
  }
  return undefined;
}

/** A test of whether a listed value also satisfies the keywords beside it. */
export function admitsLiteral(clauses: Clause[], context: Context): (value: unknown) => boolean {
  const types = typesOf(clauses);
  const lists = clauses.flatMap((clause) => [clause.enum, clause.const === undefined ? undefined : [clause.const]]);
  let admitsText: ((text: string) => boolean) | undefined;
  return (value) => {
    context.rules.spend(clauses.length / 4);
    const listed = (list: unknown[]): boolean =>
      list.includes(value) || list.some((each) => isDeepStrictEqual(each, value));
    if (!lists.every((list) => !list || listed(list))) return false;
    if (typeof value === "number")
      return types.includes(Number.isInteger(value) ? "integer" : "number") && admitsNumber(clauses, value);
    if (typeof value === "string") {
      admitsText ??= admitsString(clauses, context);
      return types.includes("string") && admitsText(value);
    }
    if (value === null || typeof value === "boolean") return types.includes(value === null ? "null" : "boolean");
    const type = isObject(value) ? "object" : "array";
    if (!types.includes(type)) return false;
    for (const clause of clauses) {
      const beside = keywordsOf[type].find((keyword) => clause[keyword] !== undefined);
      if (beside) context.cannotHold(`${clause.path}.${beside}`, "cannot be held together with enum or const");
    }
    return true;
  };
}
