import type { Latency } from "../measures.ts";
import { untilIdle } from "../processes.ts";
import type { Target } from "../relay/client.ts";
import type { Line } from "../report.ts";

/** `cpuMs` is for each turn. */
export type Figures = Latency & { perSecond: number; cpuMs: number; peakMb: number };

/** One row, run by several targets. A peer that fails is shown so and runs no more of it. Any other failure throws. */
export class Contest {
  /** By Cloister, which must have a record of each. */
  answered = 0;
  readonly #row: string;
  readonly #targets: Target[];
  readonly #failures = new Map<Target, string>();

  constructor(row: string, targets: Target[]) {
    this.#row = row;
    this.#targets = targets;
    console.error(`${row}…`);
  }

  /** `work` returns how many turns were answered. */
  async inTurns(work: (target: Target) => Promise<number>, settle = true): Promise<void> {
    for (const target of this.#targets.filter((each) => !this.#failures.has(each))) {
      try {
        const answered = await work(target);
        if (target.kind === "cloister") this.answered += answered;
      } catch (error) {
        const { message } = error as Error;
        if (target.kind !== "peer") throw new Error(`${target.name} failed "${this.#row}": ${message}`);
        this.#failures.set(target, message.slice(0, 100) || "No answer");
      }
      if (settle) await untilIdle(target.pids);
    }
  }

  lines(figuresOf: (target: Target) => Line): Line[] {
    return this.#targets.map((target) => {
      const failed = this.#failures.get(target);
      return { row: this.#row, target: target.name, ...(failed ? { failed } : figuresOf(target)) };
    });
  }
}

export type Played = { lines: Line[]; answered: number };
