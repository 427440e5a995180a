import type { Context, Value } from "./context.ts";
import { type Clause, countsOf, type Located, pathOf, refusal } from "./keywords.ts";
import { limits } from "./limits.ts";
import { empty, literal, type Rules } from "./rules.ts";

const comma = '"," ws';

export function arrayValue(clauses: Clause[], context: Context): Value | undefined {
  const { rules } = context;
  const { min, max } = countsOf(clauses, "minItems", "maxItems");
  if (min > limits.minCount) throw refusal(pathOf(clauses, "minItems"), `is over the limit of ${limits.minCount}`);
  if (min > max) return undefined;
  const listed = Math.max(0, ...clauses.map((clause) => prefixOf(clause).length));
  const itemAt = (index: number): Value | undefined =>
    index < max ? context.inner(clauses.flatMap((clause) => schemaAt(clause, index))) : undefined;
  // The first item has no comma before it, so it is always spelt out.
  const leading = Array.from({ length: Math.max(listed, 1) }, (_, index) => itemAt(index));
  const later = itemAt(leading.length);

  const needed = Math.max(0, min - leading.length);
  let items = later && rules.repeat(`${comma} ${later.rule}`, needed, max - leading.length);
  if (needed === 0) items ??= empty;
  for (const [index, item] of [...leading.entries()].reverse()) {
    const more = item && items && `${index > 0 ? comma : ""} ${item.rule} ${items}`;
    items = rules.anyOf([more, index > 0 && index >= min ? empty : undefined]);
  }

  const unique = clauses.find((clause) => clause.uniqueItems);
  if (unique && max > 1 && leading[0]) {
    const choices = listed === 0 ? leading[0].choices : undefined;
    if (choices && choices.length <= limits.uniqueValues) items = distinctItems(choices, { min, max }, rules);
    else context.cannotHold(`${unique.path}.uniqueItems`, `is held only for an enum of up to ${limits.uniqueValues}`);
  }

  const rule = rules.anyOf([items && `"[" ws ${items} ws "]"`, min === 0 ? '"[" ws "]"' : undefined]);
  const width = [...leading, later].reduce((widest, item) => Math.max(widest, item?.width ?? 1), 1);
  // A long bounded run is read two ways at once: as the last block, and as a full one.
  return rule ? { rule, width: Number.isFinite(max) && max > 256 ? width * 2 : width, opening: "[" } : undefined;
}

/** Before 2020-12, a tuple was written as a list under `items`. */
function prefixOf(clause: Clause): unknown[] {
  return clause.prefixItems ?? (Array.isArray(clause.items) ? clause.items : []);
}

function schemaAt(clause: Clause, index: number): Located[] {
  const listed = prefixOf(clause)[index];
  const prefixKeyword = clause.prefixItems ? "prefixItems" : "items";
  if (listed !== undefined) return [{ schema: listed, path: `${clause.path}.${prefixKeyword}.${index}` }];
  const keyword = Array.isArray(clause.items) ? "additionalItems" : "items";
  return clause[keyword] === undefined ? [] : [{ schema: clause[keyword], path: `${clause.path}.${keyword}` }];
}

/** One or more of the choices in any order, with a rule for each set of those still unused. */
function distinctItems(choices: string[], count: { min: number; max: number }, rules: Rules): string | undefined {
  const known = new Map<string, string | undefined>();
  const from = (unused: string[]): string | undefined => {
    const key = unused.join("\n");
    if (known.has(key)) return known.get(key);
    const used = choices.length - unused.length;
    const more = (used < count.max ? unused : []).map((choice) => {
      const rest = from(unused.filter((other) => other !== choice));
      return rest && `${used > 0 ? comma : ""} ${literal(choice)} ${rest}`;
    });
    known.set(key, rules.anyOf([...more, used >= Math.max(count.min, 1) ? empty : undefined]));
    return known.get(key);
  };
  return from(choices);
}
