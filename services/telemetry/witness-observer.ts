import type { Logger } from "pino";
import { readNote } from "../../cells/proof/note.ts";
import { type Alarm, stateOf, type Witnessed, witnessedStates } from "../../cells/proof/observe.ts";
import type { Instruments } from "./instruments.ts";
import { withoutContent } from "./logger.ts";

export interface WitnessObserver {
  alarmed(cell: string, alarm: Alarm): void;
  /** With the reason when it begins, and without when it ends. */
  withholding(cell: string, reason: string | undefined): void;
  holds(logs: Witnessed[]): void;
  unexpected(error: unknown): void;
}

export function witnessObserver(logger: Logger, instruments: Instruments | undefined): WitnessObserver {
  return {
    alarmed(log, { breach, earlier, later }): void {
      instruments?.alarms.add(1, { "cloister.reason": breach });
      const sizes = { earlierSize: readNote(earlier).size, laterSize: readNote(later.checkpoint).size };
      logger.error({ log, breach, ...sizes }, "another cell's log does not extend what this witness saw");
    },
    withholding(log, reason): void {
      if (reason === undefined) logger.info({ log }, "another cell proves its log again");
      else logger.warn({ log, reason }, "another cell withholds the proof of its log");
    },
    holds(logs): void {
      for (const state of witnessedStates)
        instruments?.witnessed.record(logs.filter((log) => stateOf(log) === state).length, { "cloister.state": state });
    },
    unexpected: (error) => logger.error({ error: withoutContent(error) }, "witnessing failed"),
  };
}
