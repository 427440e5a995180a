import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Counter, Limit } from "./limits.ts";

export type Amounts = { tokens: number; cost: number };

/** One limit's counter, as a call left it. */
export type Tally = {
  spent: number;
  /** What running turns hold. */
  reserved: number;
  /** What this cell may use in all: the limit, or its allowance of it. */
  allowed: number;
  /** What other cells had been allowed when this one last asked. */
  others: number;
  endMs: number;
};

/** It passes if spent + reserved + `need` is at most what is allowed. */
export type Guard = { limit: Limit; need: number };

export type Claim = Amounts & {
  turn: string;
  /** All that are charged, with a limit or without. */
  owners: string[];
  /** The turn's start, which picks the day and the month. */
  atMs: number;
  guards: Guard[];
};

export type Hold = {
  /** Throws a `Fault` if the hold was lost, and no longer fits. */
  confirm?(): Promise<void>;
  /** `inAll` adds the turn's earlier round-trips to what this one `used`. */
  settle(used: Amounts, inAll: Amounts): void;
};

/** A tally for each guard, and a hold if all passed. `epoch` changes whenever the counters are counted afresh. */
export type Claimed = { tallies: Tally[]; epoch: string; hold: Hold | undefined };

export type Counted = { tallies: Tally[]; passed: boolean };

/** A keeper's word. It is void for a limit lower than the one that it was given `under`. */
export type Grant = { allowed: number; revision: number; under: number; others: number };

/** One period of one counter, as leased from `home`. */
export type Lease = { counter: Counter; atMs: number; home: string };

export type Released = { spent: number; reserved: number; revision: number };

/** What a cell has spent and holds. Each call is atomic, and throws a `Fault` if the count cannot be known. */
export interface Counters {
  /** Counts a request under every limit, or under none if one is reached. */
  count(limits: Limit[]): Counted | Promise<Counted>;
  claim(claim: Claim): Claimed | Promise<Claimed>;
  /** Calls `wake` when a turn has given something back, though a call may be lost. Returns what ends that. */
  watch(limits: Limit[], atMs: number, wake: () => void): () => void;
  /** Takes effect only in the epoch that it was asked in, and over an older revision. */
  grant(lease: Lease, grant: Grant, epoch: string): Promise<void>;
  /** Lowers the allowance to what is spent and reserved, and voids any grant up to `revision` that is still on its way. */
  release(lease: Lease, revision: number): Promise<Released>;
}

/** Counters read from the store know nothing of earlier days, and must not take that for no spending. */
export function periodOver(): Fault {
  return new Fault(notice("overloaded", "The budget's period that this turn began in has ended."));
}
