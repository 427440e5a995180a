import type { Calls } from "./calls.ts";
import { isTheirs } from "./calls.ts";
import { sizeOf, type Witness } from "./witness.ts";

export const auditMs = 30_000;

/** A restart or a lost link costs one or two. */
const missesBeforeWithholding = 3;

type Parts = {
  witness: Witness;
  calls: Pick<Calls, "ask">;
  /** With the reason when it begins, and without when it ends. */
  withholding(cell: string, reason: string | undefined): void;
};

/** A witness's own questions, so that a log cannot escape by offering nothing. */
export class Auditor {
  readonly #parts: Parts;
  readonly #misses = new Map<string, number>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async audit(cell: string): Promise<void> {
    const { witness, calls, withholding } = this.#parts;
    const held = await witness.held(cell);
    if (held.alarm) return;
    // The log answers after this was read, so a smaller checkpoint cannot be a late one.
    const from = sizeOf(held);
    let reason: string | undefined;
    try {
      await witness.observe(cell, { ...(await calls.ask(cell, "witness.prove", { from })), from });
    } catch (error) {
      if (!isTheirs(error)) throw error;
      reason = error.message.slice(0, 200);
    }
    const misses = reason === undefined ? 0 : (this.#misses.get(cell) ?? 0) + 1;
    this.#misses.set(cell, misses);
    if (misses > 0 && misses < missesBeforeWithholding) return;
    if (await witness.noteWithholding(cell, misses > 0)) withholding(cell, reason);
  }
}
