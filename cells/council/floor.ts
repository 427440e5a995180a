import type { SessionMessage } from "../session/parts.ts";
import type { HumanDecision } from "../tools/decision.ts";
import type { JsonSchema } from "../turn/model.ts";
import type { Demands, Flaw, Outputs } from "./completion.ts";
import type { Step } from "./definition.ts";
import type { Seat } from "./preflight.ts";

export const attempts = ["first", "final_only", "again", "stand_in"] as const;

/** One call's place in the workflow. Its `key` is PHASE.SEAT.TRY, and is the same whenever the workflow is replayed. */
export type CallHead = {
  key: string;
  step: string;
  round: number;
  member: string;
  lane: string;
  attempt: (typeof attempts)[number];
  /** The keys of the calls whose words it was shown. */
  saw: string[];
  verifies?: string | undefined;
};

/** A member's answer as it is kept. */
export type CallMessage = SessionMessage & { call: CallHead & { sources: string[]; flaw?: Flaw | undefined } };

/** Something in the transcript: a member's words, or a person's at a checkpoint. */
export type Said = {
  key: string;
  step: string;
  by: string;
  text: string;
  outputs: Outputs;
  label: string;
  sources: string[];
  /** Null for a person. */
  receipt: string | null;
};

export type Order = CallHead & {
  seat: Seat;
  system: string;
  text: string;
  peers: Said[];
  tools: string[];
  mode: Step["toolMode"];
  documents: boolean;
  schema: JsonSchema | undefined;
  demands: Demands;
  /** The tools that count as run already. */
  ran: string[];
};

/** All that a workflow can do. Each answer is remembered by its key, so a replay repeats no call. */
export interface Floor {
  /** Announces who is about to be called. */
  queue(heads: CallHead[]): void;
  call(order: Order): Promise<CallMessage>;
  /** Returns the decision once a person has made it, or its time is up. */
  ask(key: string, step: Step, about: Said[]): Promise<HumanDecision>;
}

/** The run must wait for a person. */
export class Paused extends Error {
  readonly key: string;
  readonly decision: HumanDecision;

  constructor(key: string, decision: HumanDecision) {
    super("The run waits for a person.");
    [this.key, this.decision] = [key, decision];
  }
}

const keyOrder = new Intl.Collator("en", { numeric: true });

export function byKey({ key: one }: { key: string }, { key: other }: { key: string }): number {
  return keyOrder.compare(one, other);
}
