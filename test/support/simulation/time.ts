type Event = { atMs: number; act: (() => void) | undefined };

/** Simulated time. After each moment's events, promises run until none is left to. */
export class Time {
  nowMs = 0;
  /** Latest first. Of two at one moment, the first to be set runs first. */
  readonly #events: Event[] = [];

  after(delayMs: number, act: () => void) {
    const event: Event = { atMs: this.nowMs + Math.max(0, Math.ceil(delayMs)), act };
    this.#events.splice(this.#events.findLastIndex(({ atMs }) => atMs > event.atMs) + 1, 0, event);
    return () => {
      event.act = undefined;
    };
  }

  sleep(delayMs: number) {
    return new Promise<void>((wake) => this.after(delayMs, wake));
  }

  async run(forMs: number) {
    const endMs = this.nowMs + forMs;
    for (;;) {
      await new Promise(setImmediate);
      this.nowMs = Math.min(this.#events.at(-1)?.atMs ?? endMs, endMs);
      if (this.#events.at(-1)?.atMs !== this.nowMs) return;
      while (this.#events.at(-1)?.atMs === this.nowMs) this.#events.pop()!.act?.();
    }
  }
}
