import type { Clause, Located } from "./keywords.ts";
import type { Rules } from "./rules.ts";

export type Value = {
  rule: string;
  /** An estimate of how many readings of one text llama.cpp follows at once inside this value. */
  width: number;
  /** Every value that it admits, as JSON, where they are listed. */
  choices?: string[] | undefined;
  /** How every value begins, in a form that tells a union's branches apart. */
  opening?: string | undefined;
};

/** What the compiler lends to the code for each type. */
export type Context = {
  rules: Rules;
  /** The values, one level down, that satisfy all of these schemas; undefined if there are none. */
  inner(schemas: Located[]): Value | undefined;
  /** The alternatives that these schemas allow together. */
  shapes(schemas: Located[]): Clause[][];
  /** Refuses a keyword, or notes that the finished value must be checked against it. */
  cannotHold(path: string, reason: string): void;
};
