import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { limits } from "../../../cells/documents/limits.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { Parsed } from "./parse.ts";
import { tooMuch, unreadable } from "./unreadable.ts";
import type { Job, Outcome } from "./worker.ts";

export type ParserLimits = Record<"parseSeconds" | "parseMemoryMb" | "parseQueue", number>;

const idleMs = 10_000;

/** Reads one file at a time, on a thread that is ended when it takes too much, and when it has nothing to do. */
export class Parser {
  readonly #limits: ParserLimits;
  #worker: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #queued = 0;

  constructor(own: ParserLimits = limits) {
    this.#limits = own;
  }

  async parse(job: Job, signal: AbortSignal): Promise<Parsed> {
    if (this.#queued >= this.#limits.parseQueue)
      throw new Fault(notice("overloaded", "Too many files are waiting to be read."));
    this.#queued++;
    const parsed = this.#last.then(() => this.#run(job, signal)).finally(() => this.#queued--);
    this.#last = parsed.then(
      () => {},
      () => {},
    );
    return parsed;
  }

  async close(): Promise<void> {
    const worker = this.#worker;
    this.#worker = undefined;
    clearTimeout(this.#idle);
    await worker?.terminate();
  }

  async #run(job: Job, left: AbortSignal): Promise<Parsed> {
    left.throwIfAborted();
    clearTimeout(this.#idle);
    const { parseSeconds, parseMemoryMb } = this.#limits;
    const outOfMemory = tooMuch(`Reading the file takes more than ${parseMemoryMb} MB of memory.`);
    const [stop, startMs, startBytes] = [new AbortController(), performance.now(), process.memoryUsage.rss()];
    const watch = setInterval(() => {
      if (left.aborted) stop.abort(left.reason);
      if (performance.now() - startMs > parseSeconds * 1000)
        stop.abort(tooMuch(`Reading the file takes more than ${parseSeconds} seconds.`));
      // A thread's own limit does not count buffers, which is what a compressed stream unpacks into.
      if (process.memoryUsage.rss() - startBytes > parseMemoryMb * 2 ** 20) stop.abort(outOfMemory);
    }, 50);
    this.#worker ??= this.#start();
    this.#worker.postMessage(job);
    const [outcome] = (await once(this.#worker, "message", { signal: stop.signal })
      .catch(async ({ code }: { code?: string }) => {
        await this.close();
        stop.signal.throwIfAborted();
        throw code === "ERR_WORKER_OUT_OF_MEMORY" ? outOfMemory : unreadable("The file could not be read.");
      })
      .finally(() => clearInterval(watch))) as [Outcome];
    this.#idle = setTimeout(() => this.close(), idleMs).unref();
    if ("notice" in outcome) throw new Fault(outcome.notice);
    return outcome;
  }

  #start(): Worker {
    const worker = new Worker(createRequire(import.meta.url).resolve("#parser-worker"), {
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: this.#limits.parseMemoryMb },
      // What a library prints may quote the file.
      stdout: true,
      stderr: true,
    });
    worker.stdout.resume();
    worker.stderr.resume();
    return worker.on("error", () => {
      if (this.#worker === worker) this.#worker = undefined;
    });
  }
}
