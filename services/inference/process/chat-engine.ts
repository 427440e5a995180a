import { setImmediate } from "node:timers/promises";
import type { ChatRequest } from "../../../cells/turn/model.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { CellFrame, ChatCall } from "../../../proto/cloister/inference/v1/inference_pb.ts";
import { unreadable } from "../../wire/enum-codec.ts";
import { decodeChatRequest } from "../../wire/request.ts";
import { promptTooLong } from "../length.ts";
import type { Completion } from "../prompt/completion.ts";
import type { Engine } from "./engine.ts";
import { Generation, type Job, type Runtime } from "./generation.ts";
import type { Outbox } from "./outbox.ts";
import { overlap } from "./prefix.ts";
import { type SamplingDefaults, samplerConfig } from "./sampling.ts";
import type { Sequences } from "./sequences.ts";

type Options = Runtime & {
  prompter: { begin(request: ChatRequest): Completion };
  sequences: Sequences;
  defaults: SamplingDefaults;
  batchTokens: number;
  outbox: Outbox;
};

/** Waking the cell takes a core from the batch, so steps that only continue answers share a frame for this long. */
const frameIntervalMs = 30;

/** Continuous batching: each step evaluates one batch, with a part for every running answer, and samples from it. */
export class ChatEngine implements Engine {
  readonly #options: Options;
  /** Calls that are neither cancelled nor ended. The cell's queue bounds them. */
  readonly #live = new Set<number>();
  readonly #ready = new Map<number, Job>();
  readonly #running = new Map<number, Generation>();
  /** Sessions whose prefixes go before the next batch. */
  readonly #deleted = new Set<string>();
  /** The outbox holds a beginning or an end, which must not wait. */
  #urgent = false;
  #flushedMs = 0;

  constructor(options: Options) {
    this.#options = options;
  }

  get busy(): boolean {
    return this.#urgent || this.#live.size + this.#ready.size + this.#running.size + this.#deleted.size > 0;
  }

  accept(frame: CellFrame["kind"]): void {
    if (frame.case === "chat") this.#begin(frame.value);
    else if (frame.case === "forget") for (const session of frame.value.ids) this.#deleted.add(session);
    else unreadable("call");
  }

  cancel(call: number): void {
    this.#live.delete(call);
  }

  async step(flush: () => void): Promise<void> {
    this.#retire();
    this.#forget();
    await this.#admit();
    // A refusal, or the news that a turn has begun, should not wait for a long prompt.
    if (this.#urgent) this.#flush(flush);
    if (this.#running.size === 0) return setImmediate();

    await this.#options.sequences.compact();
    const running = [...this.#running].sort(([, a], [, b]) => a.sequence.id - b.sequence.id);
    // Runs of unequal length take a pass each, which costs a batch more than a draft can save.
    const guess = running.length === 1 && this.#options.context.rewinds;
    const share = this.#promptShare();
    const rows = await this.#options.context.evaluate(running.map(([, each]) => each.nextRun(share, guess)));
    await Promise.all(running.map(([call, each], place) => this.#advance(call, each, rows[place])));
    for (const [, each] of running) each.settle();
    if (this.#urgent || performance.now() - this.#flushedMs >= frameIntervalMs) this.#flush(flush);
    if (this.#ready.size === 0 && running.every(([, each]) => each.begun)) await this.#options.sequences.tidy();
  }

  #begin(asked: ChatCall): void {
    const { call } = asked;
    this.#live.add(call);
    this.#prepare(asked).then(
      (job) => (this.#live.has(call) ? this.#ready.set(call, job) : job.sampler.dispose()),
      (error) => this.#fail(call, error),
    );
  }

  #forget(): void {
    if (this.#deleted.size === 0) return;
    this.#options.sequences.forget(this.#deleted);
    this.#deleted.clear();
    this.#urgent = true;
  }

  #flush(flush: () => void): void {
    // A prefix is gained only as a turn begins, which is urgent.
    if (this.#urgent) this.#options.outbox.holding(this.#options.sequences.sessions);
    this.#urgent = false;
    this.#flushedMs = performance.now();
    flush();
  }

  async #prepare({ workspace, principal, session, borrowed, request: encoded }: ChatCall): Promise<Job> {
    const { context, prompter, tokenizer, vocabulary, defaults, contextTokens } = this.#options;
    const request = decodeChatRequest(encoded ?? unreadable("request"));
    const completion = prompter.begin(request);
    const sampling = { ...request.sampling, temperature: request.sampling.temperature ?? completion.temperature };
    const config = samplerConfig(sampling, { defaults, vocabularySize: vocabulary.size, contextTokens });
    if (await tokenizer.exceeds(completion.prompt, contextTokens)) throw promptTooLong(contextTokens);
    const tokens = tokenizer.prompt(completion.prompt);
    if (tokens.length >= contextTokens) throw promptTooLong(contextTokens, tokens.length);
    if (tokens.length === 0) throw new Fault(notice("invalid_request", "The prompt is empty.", { param: "messages" }));
    const shared = tokenizer.prompt(completion.prompt.slice(0, completion.sharedSegments));
    const { seed, maxTokens = contextTokens, confidence = false } = request.sampling;
    // A seed promises the same answer whatever came before, so it needs the same tokens.
    const prompt = {
      workspace,
      principal,
      session,
      borrowed,
      tokens,
      sharedTokens: overlap(shared, tokens).held,
      exact: seed !== undefined,
    };
    const sampler = context.sampler(config, confidence);
    try {
      if (completion.grammar !== undefined) sampler.constrain(completion.grammar, []);
    } catch {
      sampler.dispose();
      const param = request.format.type === "text" ? "tools" : "response_format";
      throw new Fault(notice("invalid_request", `The schema in ${param} is too intricate for a grammar.`, { param }));
    }
    return { prompt, completion, sampler, maxTokens, confidence };
  }

  #retire(): void {
    for (const [call, job] of this.#ready) {
      if (this.#live.has(call)) continue;
      job.sampler.dispose();
      this.#ready.delete(call);
    }
    for (const [call, generation] of this.#running) {
      if (this.#live.has(call)) continue;
      generation.dispose();
      this.#options.sequences.release(generation.sequence);
      this.#running.delete(call);
    }
  }

  async #admit(): Promise<void> {
    for (const [call, job] of this.#ready) {
      const claimed = await this.#options.sequences.claim(job.prompt);
      if (!claimed) return;
      const generation = new Generation(this.#options, job, claimed);
      this.#ready.delete(call);
      this.#running.set(call, generation);
      this.#options.outbox.events(call, [generation.usage]);
      this.#urgent = true;
    }
  }

  /** Prompts divide a batch equally, and only half of one while answers are being written, so that those flow. */
  #promptShare(): number {
    const prompts = [...this.#running.values()].filter((each) => each.pendingTokens > 1).length;
    const answers = this.#running.size - prompts;
    const { batchTokens } = this.#options;
    if (prompts === 0) return batchTokens;
    return Math.max(1, Math.floor(Math.min(batchTokens - answers, batchTokens / (answers > 0 ? 2 : 1)) / prompts));
  }

  async #advance(call: number, generation: Generation, rows: Uint32Array | undefined): Promise<void> {
    if (!rows?.length || !this.#live.has(call)) return;
    try {
      const first = !generation.begun;
      this.#options.outbox.events(call, await generation.advance(rows));
      if (first || generation.finished) this.#urgent = true;
      if (generation.finished) this.#live.delete(call);
    } catch (error) {
      this.#fail(call, error);
    }
  }

  #fail(call: number, error: unknown): void {
    if (!this.#live.delete(call)) return;
    this.#options.outbox.failure(call, error);
    this.#urgent = true;
  }
}
