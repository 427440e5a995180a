import { Fault } from "../../cells/turn/notice.ts";
import { type Repeating, repeat } from "../config/repeat.ts";
import type { Runner } from "./runner.ts";

const sweepEveryMs = 1000;
const retentionEveryMs = 60_000;
const deletedAtOnce = 200;

/** So that a thousand runs that are due at once take their turns. */
const maxActive = 128;

const dayMs = 86_400_000;

/** Takes up runs that are due or orphaned, and deletes sessions that are past their retention. */
export class Sweeper {
  readonly #runner: Runner;
  #loop: Repeating | undefined;
  #expiredAtMs = 0;

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  /** Resolves after the first sweep. */
  async start(): Promise<void> {
    await this.#sweep();
    this.#loop = repeat(sweepEveryMs, () => this.#sweep());
  }

  async close(): Promise<void> {
    await this.#loop?.close();
  }

  async #sweep(): Promise<void> {
    await this.#attempt(() => this.#takeUp());
    await this.#attempt(() => this.#expire());
  }

  async #takeUp(): Promise<void> {
    const runner = this.#runner;
    const { store, cell, running, owner: self, dead } = runner.parts;
    if (running.draining || cell.fabric?.refusal()) return;
    const due = await store.dueSessions(cell.nowMs(), maxActive);
    const others = [...new Set(due.flatMap(({ owner }) => (owner && owner !== self ? owner : [])))];
    const gone = new Set([self, ...(others.length > 0 ? await dead(others) : [])]);
    for (const { id, owner } of due) {
      if (
        runner.activeCount >= maxActive ||
        runner.activationOf(id) ||
        runner.councils.holds(id) ||
        (owner && !gone.has(owner))
      )
        continue;
      await this.#attempt(() => runner.takeUp(id, owner ?? undefined));
    }
  }

  async #expire(): Promise<void> {
    const { store, cell } = this.#runner.parts;
    const limited = [...cell.policy().workspaces.values()].flatMap(({ id, retentionDays }) =>
      retentionDays ? { id, keptMs: retentionDays * dayMs } : [],
    );
    const nowMs = cell.nowMs();
    if (limited.every(({ keptMs }) => nowMs - this.#expiredAtMs < Math.min(retentionEveryMs, keptMs))) return;
    let more = false;
    for (const { id, keptMs } of limited) {
      const old = await store.oldSessions(id, Math.floor(nowMs - keptMs), deletedAtOnce);
      for (const session of old) await store.deleteSession(session);
      more ||= old.length === deletedAtOnce;
    }
    if (!more) this.#expiredAtMs = nowMs;
  }

  /** What fails now is still due at the next sweep. */
  async #attempt(work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) =>
      error instanceof Fault ? undefined : this.#runner.parts.cell.observer.unexpected(error),
    );
  }
}
