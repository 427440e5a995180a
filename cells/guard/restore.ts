import { type Aliases, aliasPattern } from "./aliases.ts";
import type { Intercept } from "./intercept.ts";
import { valueKinds } from "./kinds.ts";

/** Rewrites one stream of text. Any split of the same text gives the same result. */
export interface StreamFilter {
  push(text: string): string;
  /** Releases what was held back. */
  end(): string;
}

/** `json` is inside JSON text. So is `call`, and whoever runs a tool call may send it anywhere. */
export type Place = "text" | "json" | "call";

const alias = new RegExp(`<(${aliasPattern})>|_(${aliasPattern})_`, "g");
const stems = valueKinds.flatMap((kind) => [...`${kind}_`].map((_, length) => `${kind}_`.slice(0, length)));
const unfinished = new RegExp(
  `(?:[<_](?:${[...new Set(stems)].join("|")}|(?:${valueKinds.join("|")})_\\d{0,7})|[\\ud800-\\udbff])$`,
  "g",
);
const longestAlias = 24;

/** Some providers print angle brackets in JSON as escapes. The second group is an escape that the text cuts off. */
const escapes = /\\u003([ce])|(\\(?:u(?:0(?:03?)?)?)?$)|\\./gis;

/** Puts values back in place of their aliases, holding back only what could still become one. */
export class Restorer implements StreamFilter {
  readonly #aliases: Aliases;
  readonly #place: Place;
  readonly #intercept: Intercept | undefined;
  #held = "";
  #cutEscape = "";

  constructor(aliases: Aliases, place: Place, intercept?: Intercept) {
    this.#intercept = intercept;
    this.#aliases = aliases;
    this.#place = place;
  }

  push(piece: string): string {
    const text = this.#held + (this.#place === "text" ? piece : this.#unescaped(piece));
    let result = "";
    let at = 0;
    alias.lastIndex = 0;
    for (let found = alias.exec(text); found; found = alias.exec(text)) {
      const value = this.#valueOf((found[1] ?? found[2]) as string);
      // What stays as it was written may end in the underscore that begins a true alias.
      if (value === undefined) alias.lastIndex--;
      result += value === undefined ? text.slice(at, alias.lastIndex) : text.slice(at, found.index) + value;
      at = alias.lastIndex;
    }
    unfinished.lastIndex = Math.max(at, text.length - longestAlias);
    const certain = unfinished.exec(text)?.index ?? text.length;
    this.#held = text.slice(certain);
    return result + text.slice(at, certain);
  }

  end(): string {
    const rest = this.#held + this.#cutEscape;
    this.#held = this.#cutEscape = "";
    return rest;
  }

  #valueOf(name: string): string | undefined {
    const known = this.#aliases.lookUp(name);
    if (!known || (known.type === "CREDENTIAL" && this.#place === "call")) return undefined;
    // Its kind is known here. Once restored, a detector might miss it in the words around it.
    if (this.#intercept?.hides(known.value, known.type)) return this.#intercept.mask(known.value, known.type);
    return this.#place === "text" ? known.value : JSON.stringify(known.value).slice(1, -1);
  }

  #unescaped(piece: string): string {
    const text = this.#cutEscape + piece;
    this.#cutEscape = "";
    return text.replace(escapes, (whole, bracket?: string, cut?: string) => {
      if (bracket) return bracket.toLowerCase() === "c" ? "<" : ">";
      if (cut) this.#cutEscape = cut;
      return cut ? "" : whole;
    });
  }
}
