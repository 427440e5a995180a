import type { Amounts, Grant } from "./counters.ts";
import { dayMs, endOf, minuteMs, type Span } from "./periods.ts";

/** `grants` has the latest of each home cell. */
export type Count = { spent: number; reserved: number; endMs: number; grants?: Map<string, Grant> };

type Period = Record<keyof Amounts, Count>;

/** Turns, and cells whose clocks are behind, still use a period after its end. */
const keptMs = 7 * dayMs;

const zero = (endMs: number): Count => ({ spent: 0, reserved: 0, endMs });

/** What one organisation, workspace, user or key has spent, and what its running turns hold. */
export class Meter {
  /** Woken when a turn gives something back. */
  readonly waiting = new Set<() => void>();
  readonly #minute = { requests: zero(0), tokens: zero(0) };
  readonly #periods = { day: [] as Period[], month: [] as Period[] };

  /** A minute runs from its first turn, so that no burst gets two of them. What is reserved carries over. */
  minute(measure: "requests" | "tokens", nowMs: number): Count {
    const count = this.#minute[measure];
    if (nowMs >= count.endMs) {
      count.spent = 0;
      count.endMs = nowMs + minuteMs;
    }
    return count;
  }

  period(span: Span, atMs: number): Period {
    const endMs = endOf(span, atMs);
    for (const period of this.#periods[span]) if (period.tokens.endMs === endMs) return period;
    const period = { tokens: zero(endMs), cost: zero(endMs) };
    this.#periods[span] = [period, ...this.#periods[span].filter(({ tokens }) => tokens.endMs > atMs - keptMs)];
    return period;
  }

  /** Returns what settles it. A turn is charged to the day and month of its start, and to the minute of its end. */
  hold(atMs: number, tokens: number, cost: number): (used: Amounts, nowMs: number) => void {
    const periods = [this.period("day", atMs), this.period("month", atMs)];
    this.#minute.tokens.reserved += tokens;
    for (const period of periods) {
      period.tokens.reserved += tokens;
      period.cost.reserved += cost;
    }
    return (used, nowMs): void => {
      settle(this.minute("tokens", nowMs), tokens, used.tokens);
      for (const period of periods) {
        settle(period.tokens, tokens, used.tokens);
        settle(period.cost, cost, used.cost);
      }
      for (const wake of this.waiting) wake();
    };
  }
}

function settle(count: Count, held: number, used: number): void {
  count.reserved -= held;
  count.spent += used;
}
