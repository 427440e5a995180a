import type { RunView } from "../../../cells/council/view.ts";
import { type Caller, eventsOf } from "../chat/over-http.ts";
import type { Target } from "../connect.ts";

export type Options = Target & { json?: true };

export const runPath = (id: string): string => `/council-runs/${encodeURIComponent(id)}`;

export const isBusy = ({ status }: Pick<RunView, "status">): boolean => status === "queued" || status === "running";

/** Returns the run once it has ended or waits for a person, and nothing if `signal` aborts first. */
export async function follow(
  call: Caller,
  id: string,
  signal: AbortSignal,
  changed?: (run: RunView) => void,
): Promise<RunView | undefined> {
  let run: RunView | undefined;
  try {
    for await (run of eventsOf<RunView>(await call(`${runPath(id)}/events`, { method: "GET", signal }))) {
      changed?.(run);
    }
  } catch (error) {
    if (signal.aborted) return undefined;
    if (!(error instanceof TypeError)) throw error;
  }
  if (run && !isBusy(run)) return run;
  throw new Error(`The connection ended before the run did. Go on with: cloister council show ${id} --follow`);
}
