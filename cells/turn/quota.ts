import type { Size } from "./estimate.ts";
import type { Usage } from "./model.ts";
import type { Turn } from "./turn.ts";

/** For a million tokens, so that tokens times a price is millionths of the currency. */
export type Price = { input: number; output: number; cachedInput?: number | undefined };

export type Demand = {
  size: Size;
  maxTokens: number | undefined;
  maxOutputTokens: number;
  price: Price | undefined;
  /** A vendor will charge for it, whether or not its price is known. */
  relayed: boolean;
};

export type Charge = { usage: Usage; costMicros: number };

export type Reservation = {
  /** The limit to put on the answer. Under a budget there is always one. */
  maxTokens: number | undefined;
  /** What a crash is charged, where a budget applies. */
  atMost: Charge | undefined;
  /** Called once the turn is on disk, and throws a `Fault` if the counters that held the reservation are gone. */
  confirm?(): Promise<void>;
  settle(tokens: number, costMicros: number): void;
};

export type Room = { limit: number; remaining: number; resetMs: number };

/** The tightest limits that a turn met, and after a refusal, how long until it could pass. */
export type Headroom = { requests?: Room; tokens?: Room; retryMs?: number };

/** Budgets and rate limits. Both calls throw a `Fault` to refuse, and leave the turn's `headroom` for its reply. */
export interface Quota {
  admit(turn: Turn): void | Promise<void>;
  /** It may wait, while other turns hold what it needs. */
  reserve(turn: Turn, demand: Demand): Reservation | Promise<Reservation>;
}

export function costOf({ inputTokens, cachedTokens, outputTokens }: Usage, price: Price | undefined): number {
  if (!price) return 0;
  const { input, output, cachedInput = input } = price;
  return Math.ceil((inputTokens - cachedTokens) * input + cachedTokens * cachedInput + outputTokens * output);
}
