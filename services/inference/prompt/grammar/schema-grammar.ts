import { runInNewContext } from "node:vm";
import { Validator } from "@cfworker/json-schema";
import { LRUCache } from "lru-cache";
import type { JsonSchema } from "../../../../cells/turn/model.ts";
import { Compiler } from "./compiler.ts";
import { type Located, refusal } from "./keywords.ts";
import { limits, TooComplex } from "./limits.ts";

export type SchemaGrammar = {
  /** The whole grammar. `root` is given the name of the value's rule. */
  print(root: (value: string) => string): string;
  /** Throws a `Fault` if a finished value breaks a keyword that the grammar could not hold. */
  check(json: string): void;
};

export type SchemaUse = {
  /** The request parameter that holds the schema. */
  path: string;
  /** Whether a keyword that no grammar can hold is refused now, or checked once the value is written. */
  strict: boolean;
  /** Tool arguments are an object, whatever their schema allows. */
  objectOnly?: boolean;
};

const checkTimeoutMs = 500;

/** Clients send the same schemas with every turn. */
const compiled = new LRUCache<string, SchemaGrammar>({ max: 512, maxSize: 16_000_000 });

/** Every text that the grammar accepts is valid against the schema. It does not accept every valid text. */
export function schemaGrammar(schema: JsonSchema, use: SchemaUse): SchemaGrammar {
  if (deeperThan(schema, limits.schemaDepth)) throw refusal(use.path, `is over ${limits.schemaDepth} levels deep`);
  const text = JSON.stringify(schema);
  if (text.length > limits.schemaCharacters) throw refusal(use.path, `is over ${limits.schemaCharacters} characters`);
  const key = JSON.stringify(use) + text;
  const known = compiled.get(key);
  if (known) return known;
  const { compiler, rule } = compile({ schema, path: use.path }, use);
  const { rules, unheld } = compiler;
  const grammar: SchemaGrammar = {
    print: (root): string => rules.print(root(rule)),
    check(json): void {
      if (unheld.size > 0) validate(text, json, [...unheld]);
    },
  };
  compiled.set(key, grammar, { size: key.length + rules.size });
  return grammar;
}

function compile(root: Located, { strict, objectOnly }: SchemaUse): { compiler: Compiler; rule: string } {
  const schemas = objectOnly ? [root, { schema: { type: "object" }, path: root.path }] : [root];
  let reason = `admits no value within ${limits.valueDepths[0]} levels of nesting`;
  for (const maxDepth of limits.valueDepths) {
    const compiler = new Compiler(root, { strict, maxDepth });
    try {
      const value = compiler.value(schemas, 0);
      if (value) return { compiler, rule: value.rule };
      break;
    } catch (error) {
      if (!(error instanceof TooComplex)) throw error;
      reason = error.message;
    }
  }
  throw refusal(root.path, reason);
}

function deeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => deeperThan(inner, levels - 1));
}

/** The validator runs a caller's patterns on a backtracking engine, so it gets a deadline. */
function validate(schema: string, json: string, unheld: string[]): void {
  const failedKeywords = (): string[] =>
    new Validator(JSON.parse(schema), "2020-12").validate(JSON.parse(json)).errors.map((error) => error.keyword);
  let failed: string[];
  try {
    failed = runInNewContext("failedKeywords()", { failedKeywords }, { timeout: checkTimeoutMs });
  } catch {
    throw refusal(unheld[0] ?? "", "can neither be held by a grammar nor checked on the model's arguments");
  }
  if (failed.length === 0) return;
  const broken = unheld.find((path) => failed.some((keyword) => path.endsWith(`.${keyword}`))) ?? unheld[0];
  throw refusal(broken ?? "", "cannot be held by a grammar, and the model's arguments do not satisfy it");
}
