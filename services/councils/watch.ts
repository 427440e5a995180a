import type { RunView } from "../../cells/council/view.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { topicOf } from "../sessions/activation.ts";
import type { Runner } from "../sessions/runner.ts";
import { ownRun, showRun } from "./runs.ts";

/** A wake-up may be lost. */
const pollMs = 1000;

/** A view reads every call, so quick steps share one. A run's end is shown at once. */
const viewGapMs = 100;

/** Yields the run when it has changed, and nothing after a quiet second. The calls' words come only in the last. */
export async function* watchRun(
  runner: Runner,
  who: Principal,
  id: string,
  signal: AbortSignal,
): AsyncGenerator<RunView | undefined> {
  const { wakeups, running } = runner.parts;
  let [revision, wake] = [-1, (): void => {}];
  let resting: NodeJS.Timeout | undefined;
  const unsubscribe = wakeups.subscribe(topicOf(id), () => wake());
  const poll = setInterval(() => wake(), pollMs);
  try {
    while (!signal.aborted) {
      const woken = new Promise<void>((resolve) => (wake = resolve));
      const session = await ownRun(runner, who, id);
      const { status, wakeAtMs } = session;
      if (resting && status === "running") {
        await woken;
        continue;
      }
      const due = status === "waiting" && (wakeAtMs ?? Infinity) <= Date.now();
      await runner.revive(session);
      const run = session.revision === revision ? undefined : await showRun(runner, who, id);
      revision = session.revision;
      if (run && !due && run.status !== "queued" && run.status !== "running") return yield run;
      if (run)
        resting = setTimeout(() => {
          resting = undefined;
          wake();
        }, viewGapMs);
      yield run && { ...run, task: null, calls: run.calls.map((call) => ({ ...call, text: undefined })) };
      if (running.draining && !runner.councils.holds(id))
        throw new Fault(
          notice("overloaded", "The cell is draining. The run is saved, and will go on.", {
            recovery: "Follow it again.",
          }),
        );
      await woken;
    }
  } finally {
    unsubscribe();
    clearInterval(poll);
    clearTimeout(resting);
  }
}
