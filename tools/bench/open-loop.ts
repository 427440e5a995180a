import { setTimeout as sleep } from "node:timers/promises";

/** A sender that has fallen behind must still read its answers. */
const maxBurst = 200;

/** Calls `start` on schedule, whatever became of the earlier calls. Returns how many it made. */
export async function offer(perSecond: number, seconds: number, start: (at: number) => void): Promise<number> {
  const startMs = performance.now();
  let made = 0;
  for (let elapsed = 0; elapsed < seconds; elapsed = (performance.now() - startMs) / 1000) {
    const due = Math.min(elapsed * perSecond, made + maxBurst);
    while (made <= due) start(made++);
    await sleep((Math.min(made / perSecond, seconds) - elapsed) * 1000);
  }
  return made;
}
