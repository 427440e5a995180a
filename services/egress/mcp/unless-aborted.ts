import { setMaxListeners } from "node:events";
import { Trouble } from "./trouble.ts";

/** Stops waiting for work that others may share, and lets it go on. */
export function unlessAborted<Result>(work: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(new Trouble("aborted", "was no longer waited for"));
    if (signal.aborted) return abort();
    // One turn may make many calls at once.
    setMaxListeners(0, signal);
    signal.addEventListener("abort", abort);
    work()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}
