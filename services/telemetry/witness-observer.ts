import type { Logger } from "pino";
import { breaches } from "../../cells/proof/consistency.ts";
import { readNote } from "../../cells/proof/note.ts";
import { type Alarm, stateOf, type Witnessed, witnessedStates } from "../../cells/proof/observe.ts";
import type { Instruments } from "./instruments.ts";
import { unexpectedIn } from "./logger.ts";

export interface WitnessObserver {
  alarmed(cell: string, alarm: Alarm): void;
  /** With the reason when it begins, and without when it ends. */
  withholding(cell: string, reason: string | undefined): void;
  holds(logs: Witnessed[]): void;
  unexpected(error: unknown): void;
}

export function witnessObserver(logger: Logger, instruments: Instruments | undefined): WitnessObserver {
  let held: ReturnType<typeof stateOf>[] = [];
  instruments?.watch((set) => {
    for (const state of witnessedStates)
      set("witnessed", held.filter((each) => each === state).length, { "cloister.state": state });
  });
  for (const breach of breaches) instruments?.add("alarms", 0, { "cloister.reason": breach });
  return {
    alarmed(log, { breach, earlier, later, restore }): void {
      instruments?.add("alarms", 1, { "cloister.reason": breach });
      const sizes = { earlierSize: readNote(earlier).size, laterSize: readNote(later.checkpoint).size };
      logger.error(
        { log, breach, ...sizes, restoredToSize: restore?.size },
        "another cell's log does not extend what this witness saw",
      );
    },
    withholding(log, reason): void {
      if (reason === undefined) logger.info({ log }, "another cell proves its log again");
      else logger.warn({ log, reason }, "another cell withholds the proof of its log");
    },
    holds(logs): void {
      if (instruments) held = logs.map(stateOf);
    },
    unexpected: unexpectedIn(logger, instruments, "witnessing failed"),
  };
}
