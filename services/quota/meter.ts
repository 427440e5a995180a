export type Window = "minute" | "day" | "month";
export type Measure = "requests" | "tokens" | "cost";

export type Tally = Record<Measure, number>;

/** Days and months are UTC's. A minute runs from its first turn, so that no burst gets two of them. */
function endOf(window: Window, nowMs: number): number {
  if (window === "minute") return nowMs + 60_000;
  const now = new Date(nowMs);
  const [year, month] = [now.getUTCFullYear(), now.getUTCMonth()];
  return window === "day" ? Date.UTC(year, month, now.getUTCDate() + 1) : Date.UTC(year, month + 1);
}

/** What one organisation, workspace, user or key has spent, and what its running turns hold. */
export class Meter {
  readonly reserved: Tally = { requests: 0, tokens: 0, cost: 0 };
  /** Woken when a turn gives something back. */
  readonly waiting = new Set<() => void>();
  readonly #windows: Partial<Record<Window, Tally & { endMs: number }>> = {};

  spent(window: Window, nowMs: number): Tally & { endMs: number } {
    let current = this.#windows[window];
    if (!current || nowMs >= current.endMs) {
      current = { requests: 0, tokens: 0, cost: 0, endMs: endOf(window, nowMs) };
      this.#windows[window] = current;
    }
    return current;
  }

  spend(windows: readonly Window[], tokens: number, cost: number, nowMs: number): void {
    for (const window of windows) {
      const spent = this.spent(window, nowMs);
      spent.tokens += tokens;
      spent.cost += cost;
    }
  }
}
