import type { Clock } from "../../cells/actor/clock.ts";

export const systemClock: Clock = {
  nowMs: Date.now,
  after(delayMs, act): () => void {
    const timer = setTimeout(act, delayMs);
    return () => clearTimeout(timer);
  },
};
