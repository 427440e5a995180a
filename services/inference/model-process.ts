import { type ChildProcess, fork } from "node:child_process";
import { createRequire } from "node:module";
import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import type { Activation } from "../../cells/actor/supervisor.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import {
  CellFrameSchema,
  type Loaded,
  type ModelFrame,
  ModelFrameSchema,
  type PlanSchema,
  type Progress,
} from "../../proto/cloister/inference/v1/inference_pb.ts";

type Frame = NonNullable<MessageInitShape<typeof CellFrameSchema>["kind"]>;

/** What loading would take, and where the model would run. */
export type Survey = { memoryBytes: number; device: string };

export type CallListener = { progress(progress: Progress): void; lost(fault: Fault): void };

/** What a GPU driver or the dynamic linker needs. Anything else in the cell's environment may be a secret. */
const inherited =
  /^(PATH|HOME|TMPDIR|TE?MP|SYSTEMROOT|WINDIR|PROGRAMFILES|(DY)?LD_LIBRARY_PATH|CUDA_(PATH\w*|VISIBLE_DEVICES|DEVICE_ORDER)|VK_(ICD_FILENAMES|DRIVER_FILES)|GGML_\w+)$/i;

/** A process that owes an answer and says nothing for this long is hung. */
const maxSilenceMs = 600_000;

/** The cell's end of one process that holds a model. */
export class ModelProcess implements Activation {
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #calls = new Map<number, CallListener>();
  readonly #watchdog: NodeJS.Timeout;
  #reply: { resolve(frame: ModelFrame["kind"]): void; reject(error: Error): void } | undefined;
  #exit: string | undefined;
  #lastCall = 0;
  #sessions: string[] = [];

  constructor(threads: number) {
    this.#child = fork(createRequire(import.meta.url).resolve("#model-process"), {
      env: {
        ...Object.fromEntries(Object.entries(process.env).filter(([name]) => inherited.test(name))),
        // libuv's threads take turns at leading a batch. With few cores, one thread that stays on its core is faster.
        UV_THREADPOOL_SIZE: String(Math.min(4, Math.max(1, threads >> 1))),
      },
      execArgv: [],
      serialization: "advanced",
      // A native failure may print a grammar or a prompt.
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      // In a group of its own, it does not get the terminal's Ctrl-C. On Windows that would open a console.
      detached: process.platform !== "win32",
    });
    this.#child.on("message", (bytes: Uint8Array) => this.#receive(fromBinary(ModelFrameSchema, bytes).kind));
    this.#watchdog = setInterval(() => (this.#reply || this.#calls.size > 0) && this.stop(), maxSilenceMs).unref();
    this.ended = new Promise<string>((resolve) => {
      this.#child.once("exit", (status, signal) => resolve(signal ?? `status ${status}`));
      this.#child.on("error", (error) => (this.pid === undefined ? resolve(error.message) : this.stop()));
    }).then((exit) => this.#end(exit));
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Those of which it holds an evaluated prefix. */
  get sessions(): string[] {
    return this.#sessions;
  }

  forget(sessions: string[]): void {
    const ids = sessions.filter((id) => this.#sessions.includes(id));
    if (ids.length > 0 && !this.#exit) this.#send({ case: "forget", value: { ids } });
  }

  async plan(plan: MessageInitShape<typeof PlanSchema>): Promise<Survey> {
    const reply = await this.#ask({ case: "plan", value: plan });
    if (reply.case !== "planned") throw loadError(reply);
    return { memoryBytes: Number(reply.value.memoryBytes), device: reply.value.device };
  }

  async load(): Promise<Loaded> {
    const reply = await this.#ask({ case: "load", value: {} });
    if (reply.case !== "loaded") throw loadError(reply);
    return reply.value;
  }

  /** Starts a call, and returns what cancels it. `listener` hears nothing once the call has ended or is cancelled. */
  call(frame: (call: number) => Frame, listener: CallListener): () => void {
    if (this.#exit) throw stopped();
    this.#lastCall = (this.#lastCall + 1) >>> 0;
    const call = this.#lastCall;
    if (this.#calls.size === 0) this.#watchdog.refresh();
    this.#send(frame(call));
    this.#calls.set(call, listener);
    return (): void => {
      if (this.#calls.delete(call)) this.#send({ case: "cancel", value: { call } });
    };
  }

  /** It holds nothing that must be saved. */
  stop(): void {
    this.#child.kill("SIGKILL");
  }

  #ask(frame: Frame): Promise<ModelFrame["kind"]> {
    return new Promise((resolve, reject) => {
      this.#reply = { resolve, reject };
      this.#watchdog.refresh();
      if (this.#exit) this.#end(this.#exit);
      else this.#send(frame);
    });
  }

  #send(kind: Frame): void {
    this.#child.send(toBinary(CellFrameSchema, create(CellFrameSchema, { kind })));
  }

  #receive(frame: ModelFrame["kind"]): void {
    this.#watchdog.refresh();
    if (frame.case !== "step") {
      this.#reply?.resolve(frame);
      this.#reply = undefined;
      return;
    }
    this.#sessions = frame.value.held?.ids ?? this.#sessions;
    for (const progress of frame.value.progress) {
      const listener = this.#calls.get(progress.call);
      const ends = progress.notice || progress.embeddings || progress.events.at(-1)?.kind.case === "finish";
      if (ends) this.#calls.delete(progress.call);
      listener?.progress(progress);
    }
  }

  #end(exit: string): void {
    this.#exit = exit;
    clearInterval(this.#watchdog);
    this.#reply?.reject(new Error(`Its process ended (${exit}).`));
    const listeners = [...this.#calls.values()];
    this.#calls.clear();
    for (const listener of listeners) listener.lost(stopped());
  }
}

/** The process ended under a call. */
export class ProcessLost extends Fault {}

function stopped(): Fault {
  return new ProcessLost(notice("model_unavailable", "The model's process stopped before it finished this answer."));
}

function loadError(reply: ModelFrame["kind"]): Error {
  return new Error(reply.case === "loadFailed" ? reply.value.reason : `Its process sent ${reply.case} out of turn.`);
}
