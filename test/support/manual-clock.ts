import type { Clock } from "../../cells/actor/clock.ts";

/** Time that moves only when a test moves it. */
export class ManualClock implements Clock {
  #nowMs = 0;
  readonly #timers = new Set<{ atMs: number; act(): void }>();

  nowMs() {
    return this.#nowMs;
  }

  after(delayMs: number, act: () => void) {
    const timer = { atMs: this.#nowMs + delayMs, act };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  /** Lets pending promises settle, before and after. */
  async advance(byMs: number) {
    await new Promise((resolve) => setImmediate(resolve));
    this.#nowMs += byMs;
    for (const timer of this.#timers) if (timer.atMs <= this.#nowMs && this.#timers.delete(timer)) timer.act();
    await new Promise((resolve) => setImmediate(resolve));
  }
}
