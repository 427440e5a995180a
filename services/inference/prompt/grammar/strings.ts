import { CharSet, type DFA } from "refa";
import type { Context } from "./context.ts";
import { formatPatterns, freeFormats } from "./formats.ts";
import { type Clause, countsOf, pathOf, refusal } from "./keywords.ts";
import { limits } from "./limits.ts";
import { automatonOf, end, intersection, matches, maxCharacter, start } from "./pattern.ts";
import { character, literal, type Rules } from "./rules.ts";

const quote = literal('"');
const escapable = ['"', "\\", "\n", "\r", "\t"];
const unescaped = CharSet.empty(maxCharacter).union([
  { min: 0x20, max: 0x21 },
  { min: 0x23, max: 0x5b },
  { min: 0x5d, max: 0x7e },
  { min: 0xa0, max: 0xd7ff },
  { min: 0xe000, max: maxCharacter },
]);

/** `within` narrows the strings further. */
export function stringRule(clauses: Clause[], context: Context, within?: DFA): string | undefined {
  const { min, max } = countsOf(clauses, "minLength", "maxLength");
  if (min > limits.minCount) throw refusal(pathOf(clauses, "minLength"), `is over the limit of ${limits.minCount}`);
  if (min > max) return undefined;
  const automaton = automatonFor(clauses, context, within);
  if (!automaton) return context.rules.add(`${quote} ${context.rules.repeat("char", min, max)} ${quote}`);
  const longest = Number.isFinite(max) ? Math.min(max, Math.max(min, limits.patternedLength)) : max;
  return automatonRule(automaton, { min, max: longest }, context.rules);
}

export function admitsString(clauses: Clause[], context: Context): (text: string) => boolean {
  const { min, max } = countsOf(clauses, "minLength", "maxLength");
  const automaton = automatonFor(clauses, context);
  return (text) => [...text].length >= min && [...text].length <= max && (!automaton || matches(automaton, text));
}

/** Undefined if the pattern cannot be held and is left to the check of the finished value. */
export function heldPattern(pattern: string, path: string, context: Context, within?: DFA): DFA | undefined {
  let automaton: DFA | undefined;
  try {
    automaton = within ? intersection(within, automatonOf(pattern)) : automatonOf(pattern);
  } catch (error) {
    context.cannotHold(path, `cannot be turned into a grammar (${(error as Error).message})`);
  }
  context.rules.spend(automaton?.countNodes() ?? limits.patternStates);
  return automaton;
}

function automatonFor(clauses: Clause[], context: Context, within?: DFA): DFA | undefined {
  let automaton = within;
  for (const { pattern, format, path } of clauses) {
    if (pattern !== undefined) automaton = heldPattern(pattern, `${path}.pattern`, context, automaton) ?? automaton;
    if (format === undefined || freeFormats.has(format)) continue;
    const known = formatPatterns.get(format);
    if (known) automaton = heldPattern(known, `${path}.format`, context, automaton) ?? automaton;
    // zod names each of its own checks as a format, beside the pattern that defines it.
    else if (pattern === undefined) context.cannotHold(`${path}.format`, `names the unknown format "${format}"`);
  }
  return automaton;
}

type State = { node: DFA.Node; length: number; name: string; from: { state: State; via: string }[] };

/** A rule for each pair of a state and a length from which the string can still end. */
function automatonRule(automaton: DFA, { min, max }: { min: number; max: number }, rules: Rules): string | undefined {
  const first = automaton.initial.out.get(start);
  if (!first) return undefined;
  const states: State[] = [];
  const index = new Map<DFA.Node, State[]>();
  const stateOf = (node: DFA.Node, length: number): State => {
    const byLength = index.get(node) ?? [];
    index.set(node, byLength);
    byLength[length] ??= states[states.push({ node, length, name: rules.reserve(), from: [] }) - 1] as State;
    return byLength[length];
  };
  const entry = stateOf(first, 0);
  const live = new Map<State, string[]>();
  for (const state of states) {
    const closed = state.node.out.get(end);
    if (closed && automaton.finals.has(closed) && state.length >= min) live.set(state, [quote]);
    if (state.length === max) continue;
    const length = Number.isFinite(max) ? state.length + 1 : Math.min(state.length + 1, min);
    for (const [node, characters] of state.node.out.invert(maxCharacter)) {
      const via = rules.anyOf(spellings(characters));
      rules.spend(characters.ranges.length >> 5);
      if (via) stateOf(node, length).from.push({ state, via });
    }
  }
  for (const target of live.keys()) {
    for (const { state, via } of target.from) live.set(state, [...(live.get(state) ?? []), `${via} ${target.name}`]);
  }
  for (const [state, alternatives] of live) rules.define(state.name, alternatives.join(" | "));
  return live.has(entry) ? rules.add(`${quote} ${entry.name}`) : undefined;
}

/** The ways to write one of these characters inside a JSON string. */
function spellings(characters: CharSet): string[] {
  const ranges = characters.intersect(unescaped).ranges.map(({ min, max }) => `${character(min)}-${character(max)}`);
  const escapes = escapable.filter((each) => characters.has(each.charCodeAt(0)));
  const plain = ranges.length > 0 ? [`[${ranges.join("")}]`] : [];
  return [...plain, ...escapes.map((each) => literal(JSON.stringify(each).slice(1, -1)))];
}
