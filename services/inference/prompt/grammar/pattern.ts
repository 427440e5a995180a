import { LRUCache } from "lru-cache";
import { CharSet, type Concatenation, DFA, type Element, JS, NFA, type NoParent } from "refa";
import { limits } from "./limits.ts";

/**
 * A string's two ends are read as characters, which turns `^` and `$` into ordinary transitions. Lone surrogates stand
 * for them, since no model can write one.
 */
export const [start, end] = [0xd800, 0xd801];
export const maxCharacter = 0x10ffff;

const options = { maxCharacter };
const everything = CharSet.all(maxCharacter);
const inner = everything.without({ min: start, max: 0xdfff });
const compiled = new LRUCache<string, DFA>({ max: 128 });

type Part = NoParent<Element>;
type Sequence = NoParent<Concatenation>;

const one = (characters: CharSet): Part => ({ type: "CharacterClass", characters });
const edge = (code: number): Part => one(CharSet.fromCharacter(maxCharacter, code));
const sequence = (...elements: Part[]): Sequence => ({ type: "Concatenation", elements });
const repeated = (part: Part, max: number): Part => ({
  type: "Quantifier",
  lazy: false,
  min: 0,
  max,
  alternatives: [sequence(part)],
});
const rest = repeated(one(everything), Number.POSITIVE_INFINITY);
const nodes = (): DFA.LimitedNodeFactory => new DFA.LimitedNodeFactory(limits.patternStates);

/**
 * The automaton of the strings that a pattern matches. It runs in linear time and gives a grammar with one reading,
 * whatever the pattern. Throws if the pattern is invalid, not regular or too large.
 */
export function automatonOf(pattern: string): DFA {
  const automaton = compiled.get(pattern) ?? compile(pattern);
  compiled.set(pattern, automaton);
  return automaton;
}

export function matches(automaton: DFA, text: string): boolean {
  return automaton.test(wordOf(text));
}

export function intersection(left: DFA, right: DFA): DFA {
  const both = DFA.fromIntersection(left, right, nodes());
  both.minimize();
  return both;
}

export function anyStringExcept(texts: string[]): DFA {
  const listed = DFA.fromWords(texts.map(wordOf), options, nodes());
  listed.complement();
  return intersection(listed, automatonOf("^[^]*$"));
}

function wordOf(text: string): number[] {
  return [start, ...Array.from(text, (character) => character.codePointAt(0) ?? 0), end];
}

function compile(pattern: string): DFA {
  if (pattern.length > limits.patternCharacters) throw new Error(`over ${limits.patternCharacters} characters`);
  // Other languages let any punctuation be escaped; JavaScript's Unicode mode does not.
  const source = pattern.replace(/\\(.)/gs, (whole, escaped: string) =>
    /[ !"#%&',:;<=>@_`~-]/.test(escaped) ? `\\x${escaped.charCodeAt(0).toString(16)}` : whole,
  );
  const parser = JS.Parser.fromLiteral({ source, flags: "u" });
  const { alternatives } = parser.parse({ simplify: false, maxNodes: limits.patternStates }).expression;
  // Lookaheads straight after `^` are further conditions on the whole string.
  const elements = alternatives.length === 1 ? (alternatives[0]?.elements ?? []) : [];
  const conditions: DFA[] = [];
  while (elements[0] && edgeOf(elements[0]) === start) {
    const next = elements[1];
    if (next?.type !== "Assertion" || next.kind !== "ahead" || edgeOf(next) !== undefined) break;
    const condition = determinised(repeated(edge(start), 1), next.alternatives);
    if (next.negate) condition.complement();
    conditions.push(condition);
    elements.splice(1, 1);
  }
  return conditions.reduce(intersection, determinised(rest, alternatives));
}

function determinised(before: Part, alternatives: Sequence[]): DFA {
  const whole = sequence(before, translated({ type: "Alternation", alternatives }), rest);
  const nfa = NFA.fromRegex(whole, options, {}, new NFA.LimitedNodeFactory(limits.patternStates));
  const dfa = DFA.fromFA(nfa, nodes());
  dfa.minimize();
  return dfa;
}

/** The parser gives `^` and `$` as "no character before" and "no character after". */
function edgeOf(part: Part): number | undefined {
  if (part.type !== "Assertion" || !part.negate || part.alternatives.length !== 1) return undefined;
  const [only, ...more] = part.alternatives[0]?.elements ?? [];
  if (only?.type !== "CharacterClass" || !only.characters.isAll || more.length > 0) return undefined;
  return part.kind === "behind" ? start : end;
}

function translated(part: Part): Part {
  if (part.type === "CharacterClass") return one(part.characters.intersect(inner));
  if (part.type === "Alternation" || part.type === "Quantifier") {
    return { ...part, alternatives: part.alternatives.map(({ elements }) => sequence(...elements.map(translated))) };
  }
  const code = edgeOf(part);
  if (code === undefined)
    throw new Error("it has a word boundary, a lookbehind, or a lookahead that does not follow ^");
  return edge(code);
}
