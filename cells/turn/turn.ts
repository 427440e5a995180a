import type { AliasEntry, Aliases } from "../guard/aliases.ts";
import type { Candidate } from "../policy/facts.ts";
import type { Policy } from "../policy/policy.ts";
import type { Bound, Decision, LabelSource, Receipt, Taint } from "../proof/receipt.ts";
import type { ChatRequest, Usage } from "./model.ts";
import type { Cell, SaltedDigest } from "./ports.ts";
import type { Headroom } from "./quota.ts";

/** The asker inside one workspace. `id` is opaque, and is all that a receipt says of the person. */
export type Principal = {
  id: string;
  user: string;
  workspace: string;
  ceiling?: string | undefined;
  groups?: string[] | undefined;
};

/** What a way in knows before it reads the request. */
export type Caller = {
  principal: Principal;
  /** The id of the API key; null on the cell's own command line. */
  key: string | null;
  via: string;
  signal: AbortSignal;
  declaredLabel?: string | undefined;
  neverDegrade?: boolean | undefined;
  /** Set to false once the request shows that it waits for the whole answer. */
  streamed?: boolean | undefined;
  agent?: string | undefined;
  session?: string | undefined;
  traceparent?: string | undefined;
  /** The cell that the caller sent it to, as the root certified it. With `sovereign`, that cell allows no vendor. */
  forwardedBy?: { cell: string; region: string | null; clearance: string | null; sovereign: boolean } | undefined;
};

/** One request on its way to a receipt. */
export type Turn = {
  readonly id: string;
  readonly cell: Cell;
  readonly caller: Caller;
  readonly startedAtMs: number;
  /** The policy of the latest decision. */
  policy: Policy;
  earlierPolicies: Receipt["predicate"]["earlierPolicies"];
  /** It only rises; `labelSources` says each time why. */
  label: string;
  readonly labelSources: LabelSource[];
  readonly decisions: Decision[];
  /** Each kind of untrusted content that has been bound, once. */
  readonly taints: Taint[];
  readonly bound: Bound[];
  /** Spans that the content guard kept from the model. */
  withheld: number;
  session: Receipt["predicate"]["session"];
  uplink?: Receipt["predicate"]["uplink"];
  conducted?: string;
  /** A session is told what goes to a vendor. */
  departing?(model: string, request: ChatRequest, aliases: Aliases): void;
  council?: Receipt["predicate"]["council"];
  /** The session's, which keeps them from turn to turn. */
  aliases: AliasEntry[] | undefined;
  input: SaltedDigest | undefined;
  output: SaltedDigest | undefined;
  /** The model that was tried last. */
  candidate: Candidate | undefined;
  readonly usage: Usage;
  costMicros: number;
  readonly headroom: Headroom;
  record: "none" | "open" | "closed" | "lost";
};

export function beginTurn(cell: Cell, caller: Caller): Turn {
  const policy = cell.policy();
  return {
    id: `${cell.id}.${cell.newId()}`,
    cell,
    caller,
    startedAtMs: cell.nowMs(),
    policy,
    earlierPolicies: undefined,
    label: policy.lowestLabel,
    labelSources: [],
    decisions: [],
    taints: [],
    bound: [],
    withheld: 0,
    session: undefined,
    aliases: undefined,
    input: undefined,
    output: undefined,
    candidate: undefined,
    usage: { inputTokens: 0, cachedTokens: 0, outputTokens: 0 },
    costMicros: 0,
    headroom: {},
    record: "none",
  };
}
