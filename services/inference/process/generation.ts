import type { ModelEvent, Usage } from "../../../cells/turn/model.ts";
import type { Completion, Segment } from "../prompt/completion.ts";
import type { NativeContext, Run, Sampler } from "./binding.ts";
import { confidenceOf } from "./confidence.ts";
import { Drafter } from "./drafter.ts";
import type { Prompt, Sequence } from "./sequences.ts";
import type { Tokenizer } from "./tokenizer.ts";
import type { Vocabulary } from "./vocabulary.ts";

export type Runtime = { context: NativeContext; vocabulary: Vocabulary; tokenizer: Tokenizer; contextTokens: number };

/** A call that nothing can refuse any more. */
export type Job = { prompt: Prompt; completion: Completion; sampler: Sampler; maxTokens: number; confidence: boolean };

/** One answer being written on one sequence. */
export class Generation {
  readonly sequence: Sequence;
  readonly #runtime: Runtime;
  readonly #job: Job;
  readonly #usage: Usage;
  readonly #sampled: number[] = [];
  readonly #logProbabilities: number[] = [];
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  readonly #drafter: Drafter;
  /** Tokens that belong to the context and are not yet evaluated: the prompt's rest, or the last one sampled. */
  #pending: number[];
  #draft: number[] = [];
  #finished = false;

  constructor(runtime: Runtime, job: Job, claimed: { sequence: Sequence; cachedTokens: number }) {
    this.sequence = claimed.sequence;
    this.#runtime = runtime;
    this.#job = job;
    this.#usage = { inputTokens: job.prompt.tokens.length, cachedTokens: claimed.cachedTokens, outputTokens: 0 };
    this.#pending = job.prompt.tokens.slice(claimed.cachedTokens);
    this.#drafter = new Drafter(runtime, { tokens: job.prompt.tokens, text: textOf(job.completion.prompt) });
  }

  get pendingTokens(): number {
    return this.#pending.length;
  }

  get begun(): boolean {
    return this.#usage.outputTokens > 0;
  }

  get finished(): boolean {
    return this.#finished;
  }

  get usage(): ModelEvent {
    return { type: "usage", usage: { ...this.#usage } };
  }

  /** Its part of the next batch, of at most `maxTokens`. With `guess`, that includes a draft of what may follow. */
  nextRun(maxTokens: number, guess: boolean): Run {
    const { id, tokens: held } = this.sequence;
    const tokens = this.#pending.splice(0, maxTokens);
    const position = held.length;
    held.push(...tokens);
    const samples = this.#pending.length === 0;
    const room = Math.min(maxTokens - tokens.length, this.#tokensLeft - 1);
    this.#draft = samples && guess ? this.#drafter.draft(tokens.length, room, this.#job.sampler.grammar()) : [];
    return {
      sequence: id,
      position,
      tokens: [...tokens, ...this.#draft],
      outputs: samples ? 1 + this.#draft.length : 0,
    };
  }

  /**
   * Samples from the rows that its run was given. A drafted token counts only if the sampler chooses it too, so a
   * draft changes the speed and nothing else.
   */
  async advance(rows: Uint32Array): Promise<ModelEvent[]> {
    const events: ModelEvent[] = [];
    for (const [place, row] of rows.entries()) {
      const { token, logProbability } = await this.#job.sampler.sample(row);
      if (logProbability !== undefined) this.#logProbabilities.push(logProbability);
      const cause = this.#take(token, events);
      if (cause) return this.#end(cause, events);
      if (this.#pending.length > 1 || token !== this.#draft[place]) break;
      this.#pending = [];
      this.sequence.tokens.push(token);
    }
    return rows.length > 0 ? [...events, this.usage] : events;
  }

  /** Takes back what was drafted and not chosen. Call it when no sequence is sampling. */
  settle(): void {
    if (this.#draft.length > 0 && !this.#runtime.context.rewind(this.sequence.id, this.sequence.tokens.length)) {
      throw new Error("A draft could not be taken back.");
    }
    this.#draft = [];
  }

  dispose(): void {
    this.#job.sampler.dispose();
  }

  get #tokensLeft(): number {
    const room = this.#runtime.contextTokens - this.sequence.tokens.length - this.#pending.length;
    return Math.min(room, this.#job.maxTokens - this.#usage.outputTokens);
  }

  /** Returns why the answer is over, if it is. */
  #take(token: number, events: ModelEvent[]): "stop" | "length" | undefined {
    const { context, vocabulary, tokenizer } = this.#runtime;
    if (token < 0) throw new Error("The sampler allowed no token.");
    this.#usage.outputTokens++;
    if (context.endsAnswer(token)) return "stop";
    this.#sampled.push(token);
    this.#pending = [token];
    let injected = "";
    const text = this.#decoder.decode(vocabulary.bytes(token), { stream: true });
    if (text !== "") {
      const step = this.#job.completion.read(text);
      events.push(...step.events);
      if (step.done) return "stop";
      injected = textOf(step.inject ?? []);
      if (step.inject) this.#pending.push(...tokenizer.continuation(step.inject));
      if (step.grammar !== undefined) this.#job.sampler.constrain(step.grammar, this.#sampled);
    }
    this.#drafter.add(this.#pending, text + injected);
    return this.#tokensLeft <= 0 ? "length" : undefined;
  }

  /** A character that was cut short is dropped. */
  #end(cause: "stop" | "length", events: ModelEvent[]): ModelEvent[] {
    this.#finished = true;
    const ending = this.#job.completion.end(cause);
    const finish = ending.at(-1);
    if (this.#job.confidence && finish?.type === "finish")
      finish.confidence = confidenceOf(this.#logProbabilities, cause);
    return [...events, this.usage, ...ending];
  }
}

function textOf(segments: Segment[]): string {
  return segments.map(({ text }) => text).join("");
}
