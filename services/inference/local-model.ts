import { abortable } from "../../cells/actor/abortable.ts";
import type { Clock } from "../../cells/actor/clock.ts";
import { FairQueue, type Permit } from "../../cells/actor/fair-queue.ts";
import { Supervisor } from "../../cells/actor/supervisor.ts";
import type {
  ChatRequest,
  EmbeddingRequest,
  Embeddings,
  Model,
  ModelCall,
  ModelEvent,
  Purpose,
} from "../../cells/turn/model.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Loaded } from "../../proto/cloister/inference/v1/inference_pb.ts";
import { decodeEmbeddings, decodeEvent, decodeNotice } from "../wire/answer.ts";
import { encodeChatRequest, encodeEmbeddingRequest } from "../wire/request.ts";
import { Inbox } from "./inbox.ts";
import { fewestTokens, inputTooLong, promptTooLong } from "./length.ts";
import { type LoadedModel, type LoadOptions, loadModel, surveyModel } from "./loader.ts";
import { type ModelProcess, ProcessLost, type Survey } from "./model-process.ts";
import { defaultSequences } from "./shape.ts";

export type ModelStatus = {
  name: string;
  state: "unloaded" | "loading" | "loaded";
  pid?: number | undefined;
  device?: string | undefined;
  sequences?: number | undefined;
  contextTokens?: number | undefined;
  running: number;
  waiting: number;
};

export type LocalModelOptions = LoadOptions & { clock: Clock; idleMs: number; maxQueued: number };

/** Other callers get their turn after this many inputs have been embedded, or this many checked. */
const inputsPerSlice = 4;
const inputsPerCheck = 64;

/** One model as an actor: its queue, and the process that serves it. */
export class LocalModel implements Model {
  readonly #options: LocalModelOptions;
  readonly #queue: FairQueue;
  readonly #supervisor: Supervisor<LoadedModel>;

  constructor(options: LocalModelOptions) {
    const { settings, observer, budget } = options;
    this.#options = options;
    this.#queue = new FairQueue({
      capacity: settings.bundle.purpose === "chat" ? (settings.sequences ?? defaultSequences) : 1,
      maxWaiting: options.maxQueued,
      changed: (): void => observer.queueChanged(settings.name, this.#queue.waiting, this.#queue.running),
    });
    this.#supervisor = new Supervisor({
      clock: options.clock,
      idleMs: options.idleMs,
      activate: async (signal: AbortSignal): Promise<LoadedModel> => {
        const loaded = await loadModel(options, this.#supervisor, signal);
        this.#queue.resize(loaded.facts.sequences);
        return loaded;
      },
      idle: (): void => budget.reconsider(),
      passivated: (reason): void => observer.unloaded(settings.name, reason),
    });
  }

  async *chat(request: ChatRequest, call: ModelCall): AsyncGenerator<ModelEvent[]> {
    this.#require("chat");
    const inbox = new Inbox();
    const left = new AbortController();
    const abort = (): void => {
      left.abort(call.signal.reason);
      inbox.abort(call.signal.reason);
    };
    call.signal.throwIfAborted();
    call.signal.addEventListener("abort", abort, { once: true });
    // It runs apart from the reader, so that its place is free when the answer ends, however slowly that is read.
    this.#generate(request, { ...call, signal: left.signal }, inbox).catch((error) => inbox.fail(error));
    try {
      yield* inbox.batches();
    } finally {
      call.signal.removeEventListener("abort", abort);
      left.abort();
    }
  }

  async embed(request: EmbeddingRequest, call: ModelCall): Promise<Embeddings> {
    this.#require("embedding");
    const whole: Embeddings = { vectors: [], inputTokens: 0 };
    await this.#admitted(call, async (permit) => {
      // One long input among thousands is refused before minutes are spent on the others.
      for (const checkOnly of request.inputs.length > inputsPerSlice ? [true, false] : [false]) {
        const size = checkOnly ? inputsPerCheck : inputsPerSlice;
        for (let first = 0; first < request.inputs.length; first += size) {
          if (first > 0) await permit.pass();
          const slice = { ...request, inputs: request.inputs.slice(first, first + size) };
          const { vectors, inputTokens } = await this.#onProcess(call.signal, (model) =>
            embedSlice(model, slice, { firstIndex: first, checkOnly }, call.signal),
          );
          whole.vectors.push(...vectors);
          whole.inputTokens += inputTokens;
        }
      }
    });
    return whole;
  }

  async load(): Promise<void> {
    this.#supervisor.keep();
    const release = this.#supervisor.hold();
    await this.#supervisor.activation(new AbortController().signal).finally(release);
  }

  survey(): Promise<Survey> {
    return surveyModel(this.#options);
  }

  unload(): Promise<void> {
    return this.#supervisor.unload();
  }

  /** Absent unless it is loaded. */
  get process(): ModelProcess | undefined {
    return this.#supervisor.current?.process;
  }

  status(): ModelStatus {
    const model = this.#supervisor.current;
    return {
      name: this.#options.settings.name,
      state: model ? "loaded" : this.#supervisor.starting ? "loading" : "unloaded",
      pid: model?.process.pid,
      device: model?.facts.device,
      sequences: model?.facts.sequences,
      contextTokens: model?.facts.contextTokens,
      running: this.#queue.running,
      waiting: this.#queue.waiting,
    };
  }

  close(): Promise<void> {
    return this.#supervisor.close();
  }

  async #generate(request: ChatRequest, call: ModelCall, inbox: Inbox): Promise<void> {
    const loaded = this.#supervisor.current;
    if (loaded) refuseHuge(request, loaded.facts);
    await this.#admitted(call, () => this.#onProcess(call.signal, (model) => answer(model, request, call, inbox)));
  }

  async #admitted(call: ModelCall, work: (permit: Permit) => Promise<void>): Promise<void> {
    const { clock, observer, settings } = this.#options;
    const arrivedMs = clock.nowMs();
    const release = this.#supervisor.hold();
    try {
      const permit = await this.#queue.enter(call);
      observer.waited(settings.name, clock.nowMs() - arrivedMs);
      await work(permit).finally(permit.release);
    } finally {
      release();
    }
  }

  /** The cell learns of a death some time after it, so a call that the process never answered gets one more try. */
  async #onProcess<T>(signal: AbortSignal, work: (model: LoadedModel) => Promise<T>): Promise<T> {
    const model = await this.#supervisor.activation(signal);
    try {
      return await work(model);
    } catch (error) {
      if (!(error instanceof ProcessLost)) throw error;
      await model.ended;
      return work(await this.#supervisor.activation(signal));
    }
  }

  #require(purpose: Purpose): void {
    const { name, bundle } = this.#options.settings;
    if (bundle.purpose === purpose) return;
    const message = `The model ${name} is for ${bundle.purpose}, not ${purpose}.`;
    throw new Fault(notice("invalid_request", message, { param: "model" }));
  }
}

/** Spares the process from reading, rendering and tokenising megabytes that cannot fit. */
function refuseHuge(request: ChatRequest, facts: Loaded): void {
  if (fewestTokens(request, facts.longestTokenChars) >= facts.contextTokens) throw promptTooLong(facts.contextTokens);
}

async function answer(model: LoadedModel, request: ChatRequest, call: ModelCall, inbox: Inbox): Promise<void> {
  refuseHuge(request, model.facts);
  const { workspace, principal, session = "", borrowed = false, signal } = call;
  const asker = { workspace, principal, session, borrowed };
  let cancel: (() => void) | undefined;
  let started = false;
  const finished = new Promise<void>((resolve, reject) => {
    cancel = model.process.call(
      (id) => ({ case: "chat", value: { call: id, ...asker, request: encodeChatRequest(request) } }),
      {
        progress(progress): void {
          started = true;
          const events = progress.events.map(decodeEvent);
          if (!signal.aborted) inbox.add(events);
          if (progress.notice) reject(new Fault(decodeNotice(progress.notice)));
          else if (events.at(-1)?.type === "finish") resolve();
        },
        // An answer that has begun is never tried again: two would be spliced.
        lost: (fault) => reject(started ? new Fault(fault.notice) : fault),
      },
    );
  });
  await abortable(finished, signal).finally(cancel);
}

async function embedSlice(
  model: LoadedModel,
  request: EmbeddingRequest,
  slice: { firstIndex: number; checkOnly: boolean },
  signal: AbortSignal,
): Promise<Embeddings> {
  const { contextTokens, longestTokenChars } = model.facts;
  const huge = request.inputs.findIndex((input) => input.length > contextTokens * longestTokenChars);
  if (huge >= 0) throw inputTooLong(contextTokens, slice.firstIndex + huge);
  let cancel: (() => void) | undefined;
  const embedded = new Promise<Embeddings>((resolve, reject) => {
    cancel = model.process.call(
      (call) => ({ case: "embedding", value: { call, request: encodeEmbeddingRequest(request), ...slice } }),
      {
        progress({ embeddings, notice: refusal }): void {
          if (refusal) reject(new Fault(decodeNotice(refusal)));
          else if (embeddings) resolve(decodeEmbeddings(embeddings));
        },
        lost: reject,
      },
    );
  });
  return abortable(embedded, signal).finally(cancel);
}
