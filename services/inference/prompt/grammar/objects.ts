import type { Context, Value } from "./context.ts";
import { type Clause, countsOf, type Located, pathOf, refusal } from "./keywords.ts";
import { limits } from "./limits.ts";
import { admitsLiteral, listedValues, typesOf } from "./literals.ts";
import { anyStringExcept, matches } from "./pattern.ts";
import { empty, literal } from "./rules.ts";
import { heldPattern, stringRule } from "./strings.ts";

type Member = { name: string; required: boolean; value: Value };

/** Properties come in the order of the schema, which keeps the grammar linear in their number. */
export function objectValue(clauses: Clause[], context: Context): Value | undefined {
  const { rules } = context;
  const { min, max } = countsOf(clauses, "minProperties", "maxProperties");
  const names = namesOf(clauses, context);
  if (names.length > limits.properties) {
    throw refusal(pathOf(clauses, "properties"), `has over ${limits.properties} entries`);
  }
  const members = membersOf(names, clauses, context);
  if (!members || min > max) return undefined;
  const extra = takesExtras(clauses) ? extraMember(names, clauses, context) : undefined;
  // A model could repeat a key that it invents, so only one such key counts towards the least.
  let least = min;
  if (extra && min > members.length + 1) {
    context.cannotHold(pathOf(clauses, "minProperties"), "cannot be held for properties that the schema does not name");
    least = members.length + 1;
  }

  const counted = Number.isFinite(max) ? max : Math.max(least, 1);
  const known = new Map<string, string | undefined>();
  const from = (index: number, count: number): string | undefined => {
    const key = `${index} ${count}`;
    if (known.has(key)) return known.get(key);
    const member = members[index];
    const comma = count > 0 ? '"," ws' : "";
    const alternatives: (string | undefined)[] = [];
    if (member) {
      const rest = count < max ? from(index + 1, Math.min(count + 1, counted)) : undefined;
      alternatives.push(
        rest && `${comma} ${literal(`${JSON.stringify(member.name)}:`)} sp ${member.value.rule} ${rest}`,
      );
      if (!member.required) alternatives.push(from(index + 1, count));
    } else {
      if (count >= least) alternatives.push(count > 0 ? "ws" : empty);
      if (extra && count < max && count + 1 >= least) {
        alternatives.push(`${comma} ${extra.rule} ${rules.repeat(`"," ws ${extra.rule}`, 0, max - count - 1)} ws`);
      }
    }
    known.set(key, rules.anyOf(alternatives));
    return known.get(key);
  };
  const body = from(0, 0);
  const width = Math.max(extra?.width ?? 1, ...members.map(({ value }) => value.width));
  return body ? { rule: rules.add(`"{" ws ${body} "}"`), width, opening: openingOf(members[0]) } : undefined;
}

/** Whether an object written for these clauses can have this key. */
export function mayHaveKey(clauses: Clause[], key: string, context: Context): boolean {
  return takesExtras(clauses) || namesOf(clauses, context).includes(key);
}

/** A schema that lists properties gets only those unless it asks for more: a model that may invent keys does. */
function takesExtras(clauses: Clause[]): boolean {
  if (clauses.some((clause) => clause.additionalProperties || clause.patternProperties)) return true;
  return clauses.every((clause) => clause.properties === undefined);
}

function namesOf(clauses: Clause[], context: Context): string[] {
  const listedKeys = keyShapes(clauses, context).flatMap((shape) => listedValues(shape) ?? []);
  const names = [
    ...clauses.flatMap((clause) => Object.keys(clause.properties ?? {})),
    ...clauses.flatMap((clause) => clause.required ?? []),
    ...listedKeys.filter((key) => typeof key === "string"),
  ];
  return [...new Set(names)];
}

function keyShapes(clauses: Clause[], context: Context): Clause[][] {
  const naming = clauses.filter((clause) => clause.propertyNames !== undefined);
  return context.shapes(
    naming.map((clause) => ({ schema: clause.propertyNames, path: `${clause.path}.propertyNames` })),
  );
}

/** Undefined if a required property can have no value. */
function membersOf(names: string[], clauses: Clause[], context: Context): Member[] | undefined {
  const required = new Set(clauses.flatMap((clause) => clause.required ?? []));
  const keyTests = keyShapes(clauses, context).map((shape) => admitsLiteral(shape, context));
  const members: Member[] = [];
  for (const name of names) {
    const allowed = keyTests.some((admits) => admits(name));
    const value = allowed ? context.inner(clauses.flatMap((clause) => schemasFor(name, clause, context))) : undefined;
    if (value) members.push({ name, required: required.has(name), value });
    else if (required.has(name)) return undefined;
  }
  return members;
}

function schemasFor(name: string, clause: Clause, context: Context): Located[] {
  const { properties = {}, path } = clause;
  const schemas = patternsOf(clause).filter(({ pattern, path }) => {
    const automaton = heldPattern(pattern, path, context);
    return automaton && matches(automaton, name);
  });
  if (Object.hasOwn(properties, name))
    return [{ schema: properties[name], path: `${path}.properties.${name}` }, ...schemas];
  return schemas.length > 0 ? schemas : [additionalOf(clause)];
}

function patternsOf({ patternProperties = {}, path }: Clause): (Located & { pattern: string })[] {
  return Object.entries(patternProperties).map(([pattern, schema]) => ({
    pattern,
    schema,
    path: `${path}.patternProperties`,
  }));
}

function additionalOf({ additionalProperties = true, path }: Clause): Located {
  return { schema: additionalProperties, path: `${path}.additionalProperties` };
}

/** A key that the schema does not name, and its value. With `patternProperties`, the key matches the pattern. */
function extraMember(names: string[], clauses: Clause[], context: Context): Value | undefined {
  const [patterned, second] = clauses.flatMap(patternsOf);
  if (second) context.cannotHold(second.path, "is held only with a single pattern");
  const value = context.inner(clauses.map((clause) => patternsOf(clause)[0] ?? additionalOf(clause)));
  if (!value) return undefined;
  // Repeating a named key would replace its value with one that its own schema never saw.
  let keys: ReturnType<typeof anyStringExcept> | undefined;
  try {
    keys = names.length > 0 ? anyStringExcept(names) : undefined;
  } catch {
    throw refusal(pathOf(clauses, "additionalProperties"), "cannot be held beside so many named properties");
  }
  if (patterned) keys = heldPattern(patterned.pattern, patterned.path, context, keys) ?? keys;
  const free = keyShapes(clauses, context).filter((shape) => !listedValues(shape) && typesOf(shape).includes("string"));
  const key = context.rules.anyOf(free.map((shape) => stringRule(shape, context, keys)));
  return key ? { rule: context.rules.add(`${key} ":" sp ${value.rule}`), width: value.width } : undefined;
}

function openingOf(first: Member | undefined): string {
  if (!first?.required) return "{";
  const only = first.value.choices?.length === 1 ? `${first.value.choices[0]},` : "";
  return `{${JSON.stringify(first.name)}:${only}`;
}
