import { runSession } from "../../cells/session/loop.ts";
import type { Opened } from "../../cells/session/opening.ts";
import { beginRun, commit, type Run, type RunPorts } from "../../cells/session/run.ts";
import type { Note, Session } from "../../cells/session/state.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import type { Wakeups } from "../replicas/wakeups.ts";

/** Long enough to reload a page. After that, a turn of Ask or Plan that nobody waits for is cancelled. */
const graceMs = 10_000;

export type Start = {
  turn: Turn;
  controller: AbortController;
  opened: Opened;
  notes: Note[];
  before?: Session;
  attended: boolean;
};

/** Other replicas send `watched` and `cancel` on it. The owner sends `changed` after each commit. */
export const topicOf = (session: string): string => `session/${session}`;

/** A session that this process is working on. Nothing else of a session is ever held in memory. */
export class Activation {
  readonly run: Run;
  readonly #controller: AbortController;
  readonly #wakeups: Wakeups;
  readonly #watchers = new Set<() => void>();
  #attended: boolean;
  #grace: NodeJS.Timeout | undefined;
  #announcedRevision = -1;

  constructor(ports: RunPorts & { wakeups: Wakeups }, { turn, controller, opened, notes, before, attended }: Start) {
    [this.#controller, this.#wakeups, this.#attended] = [controller, ports.wakeups, attended];
    this.run = {
      ...beginRun(ports, turn, opened, notes),
      before,
      attended: (): boolean => this.#watchers.size > 0,
      changed: (): void => this.changed(),
    };
  }

  /** Throws if another has claimed the session first. */
  claim(owner: string, changed: Opened["changed"]): Promise<void> {
    const { run } = this;
    Object.assign(run.session, { status: "running", owner, wakeAtMs: null });
    return commit(run, { session: run.session, messages: changed });
  }

  async work(): Promise<void> {
    const unsubscribe = this.#wakeups.subscribe(topicOf(this.run.session.id), (text) => {
      if (text === "cancel") this.cancel();
      else if (text === "watched") this.#grace?.refresh();
    });
    this.#countDown();
    try {
      await runSession(this.run);
    } finally {
      unsubscribe();
      this.#attended = false;
      clearTimeout(this.#grace);
    }
  }

  cancel(): void {
    this.#controller.abort();
  }

  /** Returns what stops the watching. */
  watch(wake: () => void): () => void {
    this.#watchers.add(wake);
    clearTimeout(this.#grace);
    this.#grace = undefined;
    return (): void => {
      this.#watchers.delete(wake);
      this.#countDown();
    };
  }

  #countDown(): void {
    if (this.#watchers.size === 0 && this.#attended && this.run.answer.mode !== "agent")
      this.#grace ??= setTimeout(() => this.cancel(), graceMs);
  }

  changed(): void {
    for (const wake of this.#watchers) wake();
    const { id, revision } = this.run.session;
    if (revision === this.#announcedRevision) return;
    this.#announcedRevision = revision;
    this.#wakeups.publish(topicOf(id), "changed");
  }
}
