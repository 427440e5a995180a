import type { Member } from "../fabric/member.ts";
import type { GuardedModel } from "../guard/cleared.ts";
import type { Guards } from "../guard/findings.ts";
import type { Candidate } from "../policy/facts.ts";
import type { Policy, Workspace } from "../policy/policy.ts";
import type { Outcome } from "../proof/receipt.ts";
import type { FinishReason, Purpose, Usage } from "./model.ts";
import type { Fault, NoticeCode } from "./notice.ts";
import type { Price, Quota } from "./quota.ts";
import type { ModelListing, Site, Who, Wish } from "./site.ts";
import type { Turn } from "./turn.ts";

/** Everything that a turn needs of the world. */
export type Cell = Omit<Site, "catalog"> & {
  id: string;
  policy(): Policy;
  /** In order of preference. */
  catalog: ReadonlyMap<string, CatalogEntry>;
  guards: Guards;
  quota: Quota;
  journal: Journal;
  observer: TurnObserver;
  /** Absent on a lone cell. */
  fabric?: FabricView | undefined;
  /** On a device: why it must answer nothing, once its certificate has expired or been revoked. */
  device?: { refusal(): Fault | undefined } | undefined;
  nowMs(): number;
  /** Unique, and sorting by time, so that the log's index grows at its end. */
  newId(): string;
  /** SHA-256 over a fresh random salt and then the content; both in hex. */
  saltedDigest(content: string | Uint8Array): SaltedDigest;
};

export interface FabricView {
  /** Why the cell must answer no turn now: it cannot be sure of the policy, or of its own standing. */
  refusal(): Fault | undefined;
  cutOff(): boolean;
  /** Whether a workspace's content has yet to arrive here. */
  awaits?(workspace: Workspace): boolean;
  /** Where clients reach a cell, if it is live. */
  addressOf(cell: string): string | undefined;
  /** The other live processes that may hold the asker's content, by default at the workspace's floor. */
  inside(who: Who, label: string | undefined): Member[];
  /** Other cells' local models that could answer, each named MODEL@CELL. A wish for `MODEL@` is for that model anywhere. */
  lenders(who: Who, wish: Wish): CatalogEntry[];
}

export type SaltedDigest = { salt: string; sha256: string };

export type CatalogEntry = {
  listing: ModelListing;
  runtime: string;
  digest: string | null;
  price?: Price | undefined;
  maxOutputTokens?: number | undefined;
  /** Prompt and answer together, as far as that is known now. */
  contextTokens?(): number | undefined;
  /** Whether its provider has been failing, as far as is known without asking it. */
  failing?(): boolean;
  /** Absent for a vendor's model on a cell that may not reach vendors. */
  model: GuardedModel | undefined;
};

/** What a turn's tokens count towards. An absent value is the empty string. */
export type Account = {
  organization: string;
  workspace: string;
  user: string;
  key: string;
  agent: string;
  session: string;
  model: string;
};

export type JournalEntry = {
  id: string;
  atMs: number;
  principal: string;
  outcome: Outcome;
  /** The receipt, as the text that is hashed. */
  statement: string;
  /** Kept apart from the receipt, so that erasing them leaves the log whole. */
  salts: string;
  account: Account;
  usage: Usage;
  costMicros: number;
};

/** Each call resolves once it is durable, and throws a `Fault` if it is not. */
export interface Journal {
  /** Holds the receipt that becomes a leaf if this process dies before `close`. A second call replaces the first. */
  open(entry: JournalEntry): Promise<void>;
  close(entry: JournalEntry): Promise<void>;
  /** Forgets an open turn that reached no model. */
  discard(id: string): Promise<void>;
  /** Keeps trying to close an open turn that `close` could not. */
  closeLater(entry: JournalEntry): void;
}

export interface TurnObserver {
  roundTrip(turn: Turn, call: { purpose: Purpose; candidate: Candidate; runtime: string }): RoundTripObserver;
  /** The parent of what another cell does for the turn. */
  traceparentOf?(turn: Turn): string | undefined;
  /** Another cell has answered it and holds its receipt, so `ended` will not follow. */
  forwarded?(turn: Turn): void;
  ended(turn: Turn, outcome: Outcome, code: NoticeCode | null): void;
  /** A bug: an error that was not a `Fault`. */
  unexpected(error: unknown): void;
}

export interface RoundTripObserver {
  /** For a cell that lends its model, to go on with the trace. */
  traceparent?: string | undefined;
  firstOutput(): void;
  ended(result: {
    usage: Usage;
    costMicros: number;
    finish?: FinishReason | undefined;
    error?: string | undefined;
  }): void;
}
