import { z } from "zod";
import { clears } from "../policy/labels.ts";
import { insidePin } from "../policy/residency.ts";
import { effects } from "./grant.ts";

export const modes = ["ask", "plan", "agent"] as const;
export type Mode = (typeof modes)[number];

/** These go into receipts, so they hold names from the configuration and nothing that a model wrote. */
export const gateFactsSchema = z.object({
  /** Null for a name that neither a server nor the policy has. */
  tool: z.string().nullable(),
  granted: z.boolean(),
  /** Its server is up, and its definition is the accepted one. */
  available: z.boolean(),
  validArguments: z.boolean(),
  effect: z.enum(effects).nullable(),
  mode: z.enum(modes),
  labels: z.array(z.string()),
  label: z.string(),
  /** The lower of the grant's and the server's. */
  clearance: z.string(),
  returns: z.string(),
  /** The lower of the asker's clearance and the cell's. */
  ceiling: z.string(),
  selfHosted: z.boolean(),
  /** The tiers of the cell and the workspace are `full`, and the label may be relayed. */
  mayLeave: z.boolean(),
  region: z.string().nullable(),
  pin: z.array(z.string()).nullable(),
  /** The same call was answered in this turn, and nothing has changed since. */
  repeat: z.boolean(),
  /** Untrusted content had been bound when the model made the call. */
  tainted: z.boolean(),
  alwaysAsk: z.boolean(),
  vouched: z.boolean(),
  /** It was sent before, and may have run. */
  uncertain: z.boolean(),
  /** The id of a person's decision for exactly this call. */
  approval: z.string().nullable(),
  fault: z.boolean(),
});

const reasons = {
  not_granted: ["NEGATIVE", "The workspace has no such tool."],
  mode: ["NEGATIVE", "Only Agent mode may use a tool that does more than read."],
  tier: ["NEGATIVE", "The tool is outside the organisation, and this turn may not leave it."],
  pin: ["NEGATIVE", "The tool is outside the workspace's pin."],
  label: ["NEGATIVE", "The turn is labelled above the tool's clearance."],
  returns: ["NEGATIVE", "The tool's results are labelled above the clearance of the asker or the cell."],
  unavailable: ["NEGATIVE", "The tool is not available now."],
  invalid_arguments: ["NEGATIVE", "The arguments are not valid."],
  repeat: ["NEUTRAL", "This call has been answered already, and nothing has changed since."],
  fault: ["INSUFFICIENT_DATA", "The call could not be checked."],
  undeclared_effect: ["INSUFFICIENT_DATA", "The policy does not declare the tool's effect."],
  outcome_unknown: ["INSUFFICIENT_DATA", "It was sent before, and nobody knows whether it ran."],
  needs_approval: ["INSUFFICIENT_DATA", "It has a consequence, and a person must approve it."],
  no_consequence: ["NET_POSITIVE", "It only reads."],
  untainted: ["NET_POSITIVE", "Nothing untrusted had been read."],
  vouched: ["NET_POSITIVE", "The policy vouches for each argument."],
  approved: ["NET_POSITIVE", "A person approved exactly this call."],
} as const;

export type GateFacts = z.output<typeof gateFactsSchema>;
export type GateReason = keyof typeof reasons;
export type Ruling = { verdict: (typeof reasons)[GateReason][0]; reason: GateReason };

export const rulings = Object.entries(reasons).map(([reason, [verdict]]) => ({ verdict, reason }) as Ruling);

export const rulingSchema = z.object({
  verdict: z.enum(["NET_POSITIVE", "NEGATIVE", "NEUTRAL", "INSUFFICIENT_DATA"]),
  reason: z.enum(Object.keys(reasons) as GateReason[]),
});

/** Decides one tool call. No model and no score has a say, and no approval overrides a `NEGATIVE`. */
export function gate(facts: GateFacts): Ruling {
  const reason = objectionTo(facts) ?? permissionFor(facts);
  return { verdict: reasons[reason][0], reason };
}

export function inWords(reason: GateReason): string {
  return reasons[reason][1];
}

/** Whatever is sent to a server outside has left, though the tool only reads. */
export function hasConsequence({ effect, selfHosted }: Pick<GateFacts, "effect" | "selfHosted">): boolean {
  return effect !== "read" || !selfHosted;
}

function objectionTo(facts: GateFacts): GateReason | undefined {
  const { labels, effect } = facts;
  if (!facts.granted) return "not_granted";
  if (facts.mode !== "agent" && effect !== null && effect !== "read") return "mode";
  if (!facts.selfHosted && !facts.mayLeave) return "tier";
  if (!insidePin(facts.pin, facts.region)) return "pin";
  if (!clears(labels, facts.clearance, facts.label)) return "label";
  // Any other tool may still act, and its result is then withheld.
  if (effect === "read" && !clears(labels, facts.ceiling, facts.returns)) return "returns";
  if (!facts.available) return "unavailable";
  if (facts.fault) return "fault";
  if (!facts.validArguments) return "invalid_arguments";
  if (effect === null) return "undeclared_effect";
  return facts.repeat ? "repeat" : undefined;
}

function permissionFor(facts: GateFacts): GateReason {
  if (!hasConsequence(facts)) return "no_consequence";
  if (facts.approval !== null) return "approved";
  if (facts.uncertain) return "outcome_unknown";
  if (facts.alwaysAsk) return "needs_approval";
  if (!facts.tainted) return "untainted";
  return facts.vouched ? "vouched" : "needs_approval";
}
