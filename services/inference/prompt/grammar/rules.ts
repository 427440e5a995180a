import { limits, TooComplex } from "./limits.ts";

/** Everything but plain ASCII is escaped, so no text can end a literal or a class early. */
export function character(code: number): string {
  if (/[A-Za-z0-9]/.test(String.fromCodePoint(code))) return String.fromCodePoint(code);
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\U${code.toString(16).padStart(8, "0")}`;
}

export function literal(text: string): string {
  return `"${text.replace(/[^ !#-[\]-~]/gu, (found) => character(found.codePointAt(0) ?? 0))}"`;
}

export const empty = '""';

/** A grammar that takes exactly one of these texts. */
export function oneOfTexts(texts: readonly string[]): string {
  return `root ::= ${texts.map(literal).join(" | ")}\n`;
}

const blockLength = 256;

/** The rules of one GBNF grammar. Equal rules are written once. */
export class Rules {
  readonly #bodies = new Map<string, string>();
  readonly #names = new Map<string, string>();
  #steps = 0;

  /** In characters. */
  get size(): number {
    return [...this.#bodies.values()].reduce((sum, body) => sum + body.length + 32, 0);
  }

  spend(steps = 1): void {
    this.#steps += steps;
    if (this.#steps > limits.steps) throw new TooComplex("needs too large a grammar");
  }

  add(...alternatives: string[]): string {
    this.spend();
    const body = [...new Set(alternatives)].join(" | ");
    const name = this.#names.get(body) ?? this.define(this.reserve(), body);
    this.#names.set(body, name);
    return name;
  }

  /** Undefined when nothing can be written here. A grammar with a dead end would leave the sampler no token. */
  anyOf(alternatives: (string | undefined)[]): string | undefined {
    const possible = alternatives.filter((alternative) => alternative !== undefined);
    return possible.length === 0 ? undefined : this.add(...possible);
  }

  /** A name for a rule that refers to itself. */
  reserve(): string {
    const name = `r${this.#bodies.size}`;
    this.#bodies.set(name, empty);
    return name;
  }

  define(name: string, body: string): string {
    this.#bodies.set(name, body);
    return name;
  }

  /** llama.cpp drops an upper bound over 2,000 without a word, so long runs are counted in blocks. */
  repeat(item: string, min: number, max: number): string {
    const unit = this.add(item);
    const head = min > 0 ? `${unit}{${min}} ` : "";
    if (max === Number.POSITIVE_INFINITY) return this.add(`${head}${unit}*`);
    const upTo = (count: number): string => {
      this.spend(count >> 4);
      return this.add(count === 0 ? empty : `${unit}{0,${count}}`);
    };
    const optional = Math.min(max, limits.maxCount) - min;
    let tail = upTo(optional % blockLength);
    if (optional >= blockLength) {
      const [short, block] = [upTo(blockLength - 1), this.add(`${unit}{${blockLength}}`)];
      for (let left = optional; left >= blockLength; left -= blockLength) tail = this.add(short, `${block} ${tail}`);
    }
    this.spend(min >> 4);
    return this.add(head + tail);
  }

  /** The grammar, without rules that `root` does not reach. */
  print(root: string): string {
    const reached = new Map([["root", root]]);
    for (const body of reached.values()) {
      for (const [name] of body.matchAll(/\br\d+\b/g)) {
        const inner = this.#bodies.get(name);
        if (inner !== undefined) reached.set(name, inner);
      }
    }
    return [...reached].map(([name, body]) => `${name} ::= ${body}\n`).join("") + jsonRules;
  }
}

/** Whitespace and digits are bounded, because a small model repeats them until its budget ends. */
const jsonRules = String.raw`ws ::= "" | " " | "\n" [ \t]{0,24}
sp ::= "" | " "
hex ::= [0-9a-fA-F]
char ::= [\x20-\x21\x23-\x5b\x5d-\x7e\xa0-\ud7ff\ue000-\U0010ffff] | "\\" escape
escape ::= ["\\/bfnrt] | "u" ([0-9a-ce-fA-CE-F] hex hex hex | [dD] [0-7] hex hex | [dD] [89abAB] hex hex "\\u" [dD] [c-fC-F] hex hex)
string ::= "\"" char* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,18})
number ::= integer ("." [0-9]{1,17})? ([eE] [+\x2d]? [0-9]{1,2})?
member ::= string ":" sp value
object ::= "{" ws (member ("," ws member)* ws)? "}"
array ::= "[" ws (value ("," ws value)* ws)? "]"
value ::= object | array | string | number | "true" | "false" | "null"
`;
