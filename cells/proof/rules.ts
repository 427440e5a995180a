import { markingFinder } from "../policy/markings.ts";
import { refusalOf, route } from "../policy/route.ts";
import { objectionToUplink } from "../policy/uplink.ts";
import { gate } from "../tools/gate.ts";
import { ProofError } from "./proof-error.ts";

export type Rules = {
  refusalOf: typeof refusalOf;
  route: typeof route;
  gate: typeof gate;
  markingFinder: typeof markingFinder;
  objectionToUplink: typeof objectionToUplink;
};

/** Before a rule changes, its old form is copied here under its version. Test vectors hold each version still. */
const versions: Record<number, Rules> = { 1: { refusalOf, route, gate, markingFinder, objectionToUplink } };

export function rulesOf(version: number): Rules {
  const rules = versions[version];
  if (!rules) throw new ProofError(`The receipt follows rules version ${version}; use a newer verifier.`);
  return rules;
}
