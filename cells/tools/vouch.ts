import type { Arguments } from "./arguments.ts";
import type { Grant } from "./grant.ts";

export type Witnesses = { typed: string; isMember(name: string): boolean };

/** Every argument that is there needs a rule, so that a `bcc` cannot ride along with a vouched `to`. */
export function isVouched({ vouch }: Grant, given: Arguments, { typed, isMember }: Witnesses): boolean {
  if (!vouch) return false;
  return Object.entries(given).every(([name, value]) => {
    const rules = Object.hasOwn(vouch, name) ? [vouch[name]].flat() : [];
    const passes = (each: unknown): boolean =>
      (typeof each === "string" || typeof each === "number") &&
      ((rules.includes("member") && isMember(String(each))) ||
        (rules.includes("typed") && standsIn(typed, String(each))));
    return rules.includes("any") || (Array.isArray(value) ? rules.length > 0 && value.every(passes) : passes(value));
  });
}

/** As whole words: `bob@example.org` is not in `jimbob@example.org.uk`, nor 100 in 1,100. */
function standsIn(typed: string, value: string): boolean {
  if (value.trim() === "") return false;
  for (let at = typed.indexOf(value); at >= 0; at = typed.indexOf(value, at + 1)) {
    const [before, after] = [
      typed.slice(Math.max(0, at - 1), at),
      typed.slice(at + value.length, at + value.length + 4),
    ];
    if (/^[\s(<["'“‘]?$/.test(before) && /^[)>\]"'”’.,;:!?]{0,3}(?:\s|$)/.test(after)) return true;
  }
  return false;
}
