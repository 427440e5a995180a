import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { type BirpcReturn, createBirpc } from "birpc";
import type { Checked, Checker, CheckerSetup } from "./checker.ts";

const maxThreads = 8;
const batchesAThread = 3;

type Thread = BirpcReturn<Checker>;

/** Threads that check batches side by side. The results are handed on in order, and only a few wait at a time. */
export class Checkers {
  readonly #workers: Worker[];
  readonly #threads: Thread[];
  readonly #waiting: Promise<Checked>[] = [];
  readonly #take: (checked: Checked) => void;
  #sent = 0;

  constructor(setup: CheckerSetup, large: boolean, take: (checked: Checked) => void) {
    const [script, length] = [
      createRequire(import.meta.url).resolve("#audit-worker"),
      large ? Math.min(availableParallelism(), maxThreads) : 1,
    ];
    this.#take = take;
    this.#workers = Array.from({ length }, () => new Worker(script, { execArgv: [], workerData: setup }));
    this.#threads = this.#workers.map((worker) => {
      const thread = createBirpc<Checker>(
        {},
        { post: (data) => worker.postMessage(data), on: (receive) => worker.on("message", receive), timeout: -1 },
      );
      worker.on("error", (error: Error) => thread.$close(error));
      return thread;
    });
  }

  tellAll<Result>(tell: (thread: Thread) => Promise<Result>): Promise<Result[]> {
    return Promise.all(this.#threads.map(tell));
  }

  async send(check: (thread: Thread) => Promise<Checked>): Promise<void> {
    const result = check(this.#threads[this.#sent++ % this.#threads.length] as Thread);
    // It is awaited in its turn.
    result.catch(() => {});
    this.#waiting.push(result);
    await this.drain(this.#threads.length * batchesAThread);
  }

  async drain(downTo = 0): Promise<void> {
    while (this.#waiting.length > downTo) this.#take(await (this.#waiting.shift() as Promise<Checked>));
  }

  async close(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.terminate()));
  }
}
