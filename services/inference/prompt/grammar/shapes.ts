import { unescape as unescapeUri } from "node:querystring";
import { beyondGrammar, type Clause, clauseOf, isObject, type Located, refusal } from "./keywords.ts";
import { limits, TooComplex } from "./limits.ts";
import type { Rules } from "./rules.ts";

/** One way to satisfy a schema. `rivals` are the other branches of each `oneOf`, which it must not match. */
export type Shape = { clauses: Clause[]; rivals: { path: string; branches: Located[] }[] };

const anything: Shape = { clauses: [], rivals: [] };

/** Multiplies out `$ref`, `allOf`, `anyOf`, `oneOf` and `nullable`, leaving alternatives without combinators. */
export class Shapes {
  readonly #root: Located;
  readonly #rules: Rules;
  readonly #cannotHold: (path: string, reason: string) => void;
  readonly #known = new Map<unknown, Shape[]>();
  readonly #open = new Set<unknown>();

  constructor(root: Located, rules: Rules, cannotHold: (path: string, reason: string) => void) {
    this.#root = root;
    this.#rules = rules;
    this.#cannotHold = cannotHold;
  }

  of(schemas: Located[]): Shape[] {
    return schemas.reduce((shapes, schema) => this.#both(shapes, this.#ofOne(schema)), [anything]);
  }

  #ofOne(located: Located): Shape[] {
    const { schema, path } = located;
    if (typeof schema === "boolean") return schema ? [anything] : [];
    const known = this.#known.get(schema);
    if (known) return known;
    if (this.#open.has(schema)) throw refusal(path, "has a $ref to itself that is not inside an object or array");
    if (this.#open.size > limits.schemaDepth) throw refusal(path, `is more than ${limits.schemaDepth} $refs deep`);
    this.#open.add(schema);
    const shapes = this.#expand(located);
    this.#open.delete(schema);
    this.#known.set(schema, shapes);
    return shapes;
  }

  #expand(located: Located): Shape[] {
    const clause = clauseOf(located);
    const { path } = located;
    const branches = (keyword: "allOf" | "anyOf" | "oneOf"): Located[] =>
      (clause[keyword] ?? []).map((schema, index) => ({ schema, path: `${path}.${keyword}.${index}` }));
    if (clause.not === true || (isObject(clause.not) && Object.keys(clause.not).length === 0)) return [];
    const beyond = beyondGrammar.filter((keyword) => Object.hasOwn(located.schema as object, keyword));
    if (clause.not) beyond.push("not");
    for (const keyword of beyond) this.#cannotHold(`${path}.${keyword}`, "cannot be held by a grammar");

    const referred = clause.$ref === undefined ? [] : [this.#resolve(clause.$ref, `${path}.$ref`)];
    let shapes = this.#both([{ clauses: [clause], rivals: [] }], this.of([...referred, ...branches("allOf")]));
    for (const keyword of ["anyOf", "oneOf"] as const) {
      if (!clause[keyword]) continue;
      const all = branches(keyword);
      if (all.length > limits.branches) throw refusal(`${path}.${keyword}`, `has over ${limits.branches} branches`);
      const options = all.flatMap((branch) => {
        const rivals = [{ path: `${path}.oneOf`, branches: all.filter((other) => other !== branch) }];
        return keyword === "anyOf" ? this.#ofOne(branch) : this.#both(this.#ofOne(branch), [{ clauses: [], rivals }]);
      });
      shapes = this.#both(shapes, options);
    }
    if (!clause.nullable) return shapes;
    // As in OpenAPI, `nullable` widens `type` and leaves an `enum` as it is.
    return [...shapes, { clauses: [{ ...clause, type: "null" }], rivals: [] }];
  }

  #both(left: Shape[], right: Shape[]): Shape[] {
    if (left.length * right.length > limits.branches) throw new TooComplex(`has over ${limits.branches} alternatives`);
    return left.flatMap((one) =>
      right.map((other) => {
        const clauses = [...new Set([...one.clauses, ...other.clauses])];
        const rivals = [...new Set([...one.rivals, ...other.rivals])];
        this.#rules.spend(clauses.length >> 2);
        return { clauses, rivals };
      }),
    );
  }

  #resolve(reference: string, at: string): Located {
    if (!/^#(\/|$)/.test(reference)) throw refusal(at, "must point into this schema, as #/$defs/name does");
    let { schema, path } = this.#root;
    for (const step of reference.split("/").slice(1)) {
      const key = unescapeUri(step).replaceAll("~1", "/").replaceAll("~0", "~");
      if (typeof schema !== "object" || !schema || !Object.hasOwn(schema, key)) throw refusal(at, "points at nothing");
      [schema, path] = [(schema as Record<string, unknown>)[key], `${path}.${key}`];
    }
    return { schema, path };
  }
}
