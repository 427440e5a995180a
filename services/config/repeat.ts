import { setTimeout as sleep } from "node:timers/promises";

/** `close` resolves once the round that is under way has ended. */
export type Repeating = { close(): Promise<void> };

/** Does `work` after each pause, so rounds never overlap. It keeps no process alive, and `work` must not reject. */
export function repeat(pauseMs: number, work: () => Promise<unknown>): Repeating {
  const stop = new AbortController();
  const loop = (async (): Promise<void> => {
    while (await sleep(pauseMs, true, { signal: stop.signal, ref: false }).catch(() => false)) await work();
  })();
  return {
    close(): Promise<void> {
      stop.abort();
      return loop;
    },
  };
}
