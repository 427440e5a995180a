import type { Clock } from "../../cells/actor/clock.ts";

/** How long a turn waits for running ones to give back what they did not use. */
const maxWaitMs = 30_000;

/** Wake-ups can be lost, and other cells send none. */
export const lookAgainMs = 500;

/** One turn's wait for room. It runs on timers alone, so a clock that is set back does not lengthen it. */
export class Patience {
  spent = false;
  readonly end: () => void;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  #woken = false;
  #resume: (() => void) | undefined;

  constructor(clock: Clock, signal: AbortSignal) {
    this.#clock = clock;
    this.#signal = signal;
    const cancel = clock.after(maxWaitMs, () => {
      this.spent = true;
      this.wake();
    });
    signal.addEventListener("abort", this.wake);
    this.end = (): void => {
      cancel();
      signal.removeEventListener("abort", this.wake);
    };
  }

  readonly wake = (): void => {
    this.#woken = true;
    this.#resume?.();
  };

  /** Returns at once if there was a wake-up since the last pause. */
  async pause(): Promise<void> {
    if (!this.#woken && !this.#signal.aborted) {
      const cancel = this.#clock.after(lookAgainMs, this.wake);
      await new Promise<void>((resume) => (this.#resume = resume));
      cancel();
    }
    this.#woken = false;
  }
}

/** Rejects after `limitMs`, and aborts the work, whether or not that heeds it. */
export function within<Value>(
  clock: Clock,
  limitMs: number,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const controller = new AbortController();
  return new Promise((resolve, reject) => {
    const cancel = clock.after(limitMs, () => {
      reject(new Error(`No answer in ${limitMs} ms.`));
      controller.abort();
    });
    work(controller.signal).then(resolve, reject).finally(cancel);
  });
}
