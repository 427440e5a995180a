import { type Span, type ValueKind, valueKinds } from "./kinds.ts";

/** `plain` is for names and ids, where providers allow no angle brackets: `_PERSON_1_`. */
export type AliasStyle = "angled" | "plain";

export type Aliased = { type: ValueKind; value: string };

export const aliasPattern = `(?:${valueKinds.join("|")})_\\d{1,7}`;

const anyAlias = new RegExp(aliasPattern, "g");

/** An alias that a session has handed out. */
export type AliasEntry = [alias: string, type: ValueKind, value: string];

const maxRemembered = 1000;
const maxRememberedChars = 256;

/** The aliases of one request. They are numbered in order of appearance, and mean nothing outside it. */
export class Aliases {
  /** How many distinct values of each kind were hidden. */
  readonly counts: Partial<Record<ValueKind, number>> = {};
  readonly #byValue = new Map<string, string>();
  readonly #byAlias = new Map<string, Aliased>();
  readonly #last: Partial<Record<ValueKind, number>> = {};
  readonly #typed = new Set<string>();

  readonly #session: AliasEntry[] | undefined;
  readonly #earlier = new Map<string, AliasEntry>();

  /**
   * An alias that `texts` already hold is never handed out, so it comes back as it was typed. A value keeps the alias
   * that it has in `session`, which new ones are added to. Only those that this request uses are ever restored.
   */
  constructor(texts: readonly string[], session?: AliasEntry[]) {
    this.#session = session;
    for (const entry of session ?? []) {
      const [alias, type, value] = entry;
      this.#earlier.set(value, entry);
      this.#last[type] = Math.max(this.#last[type] ?? 0, Number(alias.slice(type.length + 1)));
    }
    for (const text of texts) {
      if (text.includes("_")) for (const [typed] of text.matchAll(anyAlias)) this.#typed.add(typed);
    }
  }

  get size(): number {
    return this.#byAlias.size;
  }

  /** `spans` are in order, and none overlaps another. */
  hide(text: string, spans: readonly Span[], style: AliasStyle = "angled"): string {
    return replaceSpans(text, spans, (value, type) => this.aliasFor(type, value, style));
  }

  aliasFor(type: ValueKind, value: string, style: AliasStyle = "angled"): string {
    let alias = this.#byValue.get(value);
    if (alias === undefined) {
      alias = this.#kept(value) ?? this.#next(type, value);
      this.counts[type] = (this.counts[type] ?? 0) + 1;
      this.#byValue.set(value, alias);
      this.#byAlias.set(alias, { type, value });
    }
    return style === "angled" ? `<${alias}>` : `_${alias}_`;
  }

  #kept(value: string): string | undefined {
    const alias = this.#earlier.get(value)?.[0];
    return alias && !this.#typed.has(alias) ? alias : undefined;
  }

  #next(type: ValueKind, value: string): string {
    let [number, alias] = [this.#last[type] ?? 0, ""];
    do alias = `${type}_${++number}`;
    while (this.#typed.has(alias));
    this.#last[type] = number;
    if (this.#session && value.length <= maxRememberedChars && this.#session.push([alias, type, value]) > maxRemembered)
      this.#session.shift();
    return alias;
  }

  /** Takes an alias without its brackets. */
  lookUp(alias: string): Aliased | undefined {
    return this.#byAlias.get(alias);
  }
}

export type Replacement = (value: string, type: ValueKind) => string;

export function replaceSpans(text: string, spans: readonly Span[], replacement: Replacement): string {
  let result = "";
  let at = 0;
  for (const { start, end, type } of spans) {
    result += text.slice(at, start) + replacement(text.slice(start, end), type);
    at = end;
  }
  return result + text.slice(at);
}
