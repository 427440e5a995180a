import { arrayValue } from "./arrays.ts";
import type { Context, Value } from "./context.ts";
import { type Clause, type JsonType, type Located, refusal } from "./keywords.ts";
import { limits, TooComplex } from "./limits.ts";
import { admitsLiteral, keywordsOf, listedValues, typesOf } from "./literals.ts";
import { numberRule } from "./numbers.ts";
import { mayHaveKey, objectValue } from "./objects.ts";
import { literal, Rules } from "./rules.ts";
import { type Shape, Shapes } from "./shapes.ts";
import { stringRule } from "./strings.ts";

/**
 * One attempt at a schema's rules. Recursion is unrolled to `maxDepth`, so the rules have no left recursion and no
 * endless branch, and what cannot be satisfied is known and left out.
 */
export class Compiler {
  readonly rules = new Rules();
  /** The paths of keywords that the rules do not hold. Always empty for a strict schema. */
  readonly unheld = new Set<string>();
  readonly #strict: boolean;
  readonly #maxDepth: number;
  readonly #shapes: Shapes;
  readonly #ids = new Map<unknown, number>();
  readonly #known = new Map<string, Value | undefined>();

  constructor(root: Located, { strict, maxDepth }: { strict: boolean; maxDepth: number }) {
    this.#strict = strict;
    this.#maxDepth = maxDepth;
    this.#shapes = new Shapes(root, this.rules, this.#cannotHold);
  }

  value(schemas: Located[], depth: number): Value | undefined {
    if (depth > this.#maxDepth) return undefined;
    const key = [depth, ...schemas.map(({ schema }) => this.#idOf(schema))].join();
    if (this.#known.has(key)) return this.#known.get(key);
    const context: Context = {
      rules: this.rules,
      inner: (inner): Value | undefined => this.value(inner, depth + 1),
      shapes: (inner): Clause[][] => this.#shapes.of(inner).map((shape) => shape.clauses),
      cannotHold: this.#cannotHold,
    };
    const branches = this.#shapes.of(schemas).flatMap((shape) => {
      const values = valuesOf(shape.clauses, context);
      if (values.length > 0) this.#requireExclusive(shape, context);
      return values;
    });
    const value = union(branches, this.rules);
    this.#known.set(key, value);
    return value;
  }

  readonly #cannotHold = (path: string, reason: string): void => {
    if (this.#strict) throw refusal(path, reason);
    this.unheld.add(path);
  };

  /** A grammar can only offer branches, which equals `oneOf` if nothing written for one branch matches another. */
  #requireExclusive({ clauses, rivals }: Shape, context: Context): void {
    const writesOnlyObjects = !listedValues(clauses) && writtenTypes(clauses).join() === "object";
    const overlaps = (rival: Clause[]): boolean => {
      const needed = rival.flatMap((clause) => clause.required ?? []);
      if (writesOnlyObjects && needed.some((key) => !mayHaveKey(clauses, key, context))) return false;
      return valuesOf([...clauses, { path: "", type: writtenTypes(clauses) }, ...rival], context).length > 0;
    };
    for (const { path, branches } of rivals) {
      if (branches.some((branch) => context.shapes([branch]).some(overlaps))) {
        this.#cannotHold(path, "has branches that one value can both match; anyOf allows that");
      }
    }
  }

  #idOf(schema: unknown): number {
    if (!this.#ids.has(schema)) this.#ids.set(schema, this.#ids.size);
    return this.#ids.get(schema) ?? 0;
  }
}

/** Without a `type`, the keywords say which types their author had in mind. */
function writtenTypes(clauses: Clause[]): JsonType[] {
  const types = typesOf(clauses);
  if (listedValues(clauses) || clauses.some((clause) => clause.type)) return types;
  const meant = Object.entries(keywordsOf)
    .filter(([, keywords]) => keywords.some((keyword) => clauses.some((clause) => clause[keyword] !== undefined)))
    .map(([type]) => type as JsonType);
  return meant.length > 0 ? meant : types;
}

function valuesOf(clauses: Clause[], context: Context): Value[] {
  context.rules.spend();
  const listed = listedValues(clauses);
  if (listed) return choiceOf(listed.filter(admitsLiteral(clauses, context)), context.rules);
  const types = writtenTypes(clauses);
  const free = (type: keyof typeof keywordsOf): boolean =>
    keywordsOf[type].every((keyword) => clauses.every((clause) => clause[keyword] === undefined));
  const scalar = (rule: string | undefined): Value[] => (rule ? [{ rule, width: 1 }] : []);
  return types.flatMap((type): Value | Value[] => {
    if (type === "null") return choiceOf([null], context.rules);
    if (type === "boolean") return choiceOf([true, false], context.rules);
    if (type === "string") return scalar(stringRule(clauses, context));
    if (type === "integer" && types.includes("number")) return [];
    if (type === "integer" || type === "number") return scalar(numberRule(clauses, type === "integer", context));
    if (free(type)) return { rule: type, width: 1, opening: type === "object" ? "{" : "[" };
    return (type === "object" ? objectValue : arrayValue)(clauses, context) ?? [];
  });
}

function choiceOf(values: unknown[], rules: Rules): Value[] {
  const choices = [...new Set(values.map((value) => JSON.stringify(value)))];
  const rule = rules.anyOf(choices.map(literal));
  return rule ? [{ rule, width: Math.ceil(choices.length / 16), choices }] : [];
}

/** Branches that begin alike are all followed at once, and nested unions multiply that. */
function union(all: Value[], rules: Rules): Value | undefined {
  const branches = [...new Map(all.map((branch) => [branch.rule, branch])).values()];
  if (branches.length <= 1) return branches[0];
  const alike = ({ opening: one }: Value, { opening: other }: Value): boolean =>
    one === undefined || other === undefined ? false : one.startsWith(other);
  const widths = branches.map((branch) =>
    branches.reduce((sum, other) => (other === branch || alike(branch, other) ? sum + other.width : sum), 0),
  );
  const width = Math.max(Math.ceil(branches.length / 16), ...widths);
  if (width > limits.ambiguity) throw new TooComplex("nests too many alternatives that begin alike");
  rules.spend(branches.length);
  const listed = branches.every((branch) => branch.choices);
  const choices = listed ? [...new Set(branches.flatMap((branch) => branch.choices ?? []))] : undefined;
  return { rule: rules.add(...branches.map((branch) => branch.rule)), width, choices };
}
