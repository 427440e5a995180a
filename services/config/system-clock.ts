import type { Clock } from "../../cells/actor/clock.ts";

/** Beyond this, `setTimeout` fires at once. */
const maxDelayMs = 2 ** 31 - 1;

/** It never goes back, and its zero means nothing. */
export const systemClock: Clock = {
  nowMs: (): number => performance.now(),
  after(delayMs: number, act: () => void): () => void {
    const timer = setTimeout(act, Math.min(delayMs, maxDelayMs));
    return () => clearTimeout(timer);
  },
};

export const wallClock: Clock = { ...systemClock, nowMs: Date.now };
