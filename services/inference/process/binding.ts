/**
 * The only use of node-llama-cpp's native binding, whose version is pinned exactly.
 *
 * Its public API orders a batch by arrival, where llama.cpp shares a pass over the weights only among ascending,
 * adjacent sequences. It also shifts a full context silently, and ignores a bias on the tokens that end an answer.
 */
import type { LlamaContext, LlamaModel } from "node-llama-cpp";

export type SamplerConfig = {
  temperature: number;
  seed: number;
  topK?: number;
  topP?: number;
  minP?: number;
  repeatPenaltyTokens?: Uint32Array;
  repeatPenaltyMaxTokens?: number;
  repeatPenaltyPresencePenalty?: number;
  repeatPenaltyFrequencyPenalty?: number;
  tokenBiasKeys?: Uint32Array;
  tokenBiasValues?: Float32Array;
};

type AddonSampler = {
  applyConfig(config: SamplerConfig & { grammarEvaluationState?: object }): void;
  dispose(): void;
};

type AddonContext = {
  initBatch(tokens: number): void;
  addToBatch(sequence: number, position: number, tokens: Uint32Array, logitIndexes: Uint32Array): Uint32Array;
  decodeBatch(): Promise<void>;
  sampleToken(row: number, sampler: AddonSampler): Promise<number>;
  sampleToken(
    row: number,
    sampler: AddonSampler,
    probabilities: false,
    confidence: false,
    logits: [tokens: number[], highest: false, lowest: false, selected: true, top: 0],
    totalWeight: boolean,
  ): Promise<[token: number, unknown, unknown, tokensAndLogits?: number[], totalWeight?: number]>;
  disposeSequence(sequence: number): void;
  removeTokenCellsFromSequence(sequence: number, from: number, to: number): boolean;
  getSequenceKvCacheMinPosition(sequence: number): number;
  copySequenceStateFromOtherSequence(target: number, source: number): Promise<number>;
};

type AddonModel = { isEogToken(token: number): boolean };

type Addon = {
  AddonSampler: new (model: AddonModel) => AddonSampler;
  AddonGrammar: new (gbnf: string) => object;
  AddonGrammarEvaluationState: new (model: AddonModel, grammar: object) => object;
};

/** Tokens for one sequence, of which the last `outputs` get logits. */
export type Run = { sequence: number; position: number; tokens: number[]; outputs: number };

/** `token` is -1 when none is allowed. `logProbability` is there if it was asked for, unless a grammar forced the token. */
export type Sampled = { token: number; logProbability?: number };

export interface Sampler {
  /** Takes a row of the latest batch. */
  sample(row: number): Promise<Sampled>;
  /** `generated` is every token sampled so far, which the penalties count. Throws if `gbnf` does not parse. */
  constrain(gbnf: string | null, generated: number[]): void;
  dispose(): void;
}

export class NativeContext {
  /** Whether any number of tokens can be taken back. A sliding window or a recurrent state forgets. */
  readonly rewinds: boolean;
  /** Kept, since the library frees a context that is collected. */
  readonly #owner: LlamaContext;
  readonly #context: AddonContext;
  readonly #model: AddonModel;
  readonly #addon: Addon;
  readonly #recurrent: boolean;

  constructor(context: LlamaContext) {
    const { isRecurrent, isHybrid, swaSize } = context.model.fileInsights;
    this.#owner = context;
    this.#context = (context as unknown as { _ctx: AddonContext })._ctx;
    this.#model = (context.model as LlamaModel & { _model: AddonModel })._model;
    this.#addon = (context.model.llama as unknown as { _bindings: Addon })._bindings;
    this.#recurrent = isRecurrent || isHybrid;
    this.rewinds = !this.#recurrent && swaSize === undefined;
  }

  /** Evaluates one batch, and resolves with each run's rows of logits. Nothing else may touch the context meanwhile. */
  async evaluate(runs: Run[]): Promise<Uint32Array[]> {
    this.#context.initBatch(runs.reduce((sum, run) => sum + run.tokens.length, 0));
    const rows = runs.map(({ sequence, position, tokens, outputs }) => {
      const wanted = Uint32Array.from({ length: outputs }, (_, index) => tokens.length - outputs + index);
      return this.#context.addToBatch(sequence, position, Uint32Array.from(tokens), wanted);
    });
    await this.#context.decodeBatch();
    return rows;
  }

  /** Whether a sequence that holds more than `tokens` could go on from there. */
  canRewind(sequence: number, tokens: number): boolean {
    if (this.#recurrent) return false;
    const window = this.#owner.model.fileInsights.swaSize ?? tokens;
    return this.#context.getSequenceKvCacheMinPosition(sequence) <= Math.max(0, tokens - window);
  }

  /** False if it could not; the sequence is then empty. */
  rewind(sequence: number, tokens: number): boolean {
    if (tokens > 0 && this.#context.removeTokenCellsFromSequence(sequence, tokens, -1)) return true;
    this.#context.disposeSequence(sequence);
    return tokens === 0;
  }

  async copy(source: number, target: number): Promise<void> {
    this.#context.disposeSequence(target);
    await this.#context.copySequenceStateFromOtherSequence(target, source);
  }

  /** llama.cpp's own list. The library adds the end-of-turn token, which Harmony uses inside an answer. */
  endsAnswer(token: number): boolean {
    return this.#model.isEogToken(token);
  }

  sampler(config: SamplerConfig, weighed = false): Sampler {
    const { AddonSampler, AddonGrammar, AddonGrammarEvaluationState } = this.#addon;
    const sampler = new AddonSampler(this.#model);
    sampler.applyConfig(config);
    const plain = weighed ? new AddonSampler(this.#model) : undefined;
    plain?.applyConfig({ temperature: 0, seed: 0 });
    let constrained = false;
    return {
      sample: async (row: number): Promise<Sampled> =>
        plain
          ? this.#weigh(row, sampler, plain, constrained)
          : { token: await this.#context.sampleToken(row, sampler) },
      // An unchanged seed keeps its place in its stream.
      constrain: (gbnf: string | null, generated: number[]): void => {
        constrained = gbnf !== null;
        sampler.applyConfig({
          ...config,
          ...(config.repeatPenaltyTokens && { repeatPenaltyTokens: Uint32Array.from(generated) }),
          ...(gbnf !== null && {
            grammarEvaluationState: new AddonGrammarEvaluationState(this.#model, new AddonGrammar(gbnf)),
          }),
        });
      },
      dispose: (): void => {
        sampler.dispose();
        plain?.dispose();
      },
    };
  }

  /**
   * The binding's own confidence is taken after temperature and filters, which make any token look certain, and it
   * sorts the vocabulary. So `plain`, which changes no logit, reads the row as the model gave it.
   */
  async #weigh(row: number, sampler: AddonSampler, plain: AddonSampler, constrained: boolean): Promise<Sampled> {
    const best = await this.#read(row, plain, []);
    const chosen = constrained ? await this.#read(row, sampler, [best.token]) : undefined;
    if (chosen && chosen.logitOf(best.token) === -Infinity) return { token: chosen.token };
    const token = chosen?.token ?? (await this.#context.sampleToken(row, sampler));
    const logit = (token === best.token ? best : await this.#read(row, plain, [token])).logitOf(token);
    return { token, logProbability: logit - best.logitOf(best.token) - Math.log(best.totalWeight) };
  }

  /** Samples, and keeps the logits of `tokens` and of the one sampled. `totalWeight` is relative to the highest. */
  async #read(
    row: number,
    sampler: AddonSampler,
    tokens: number[],
  ): Promise<{ token: number; totalWeight: number; logitOf(token: number): number }> {
    const [token, , , pairs = [], totalWeight = 1] = await this.#context.sampleToken(
      row,
      sampler,
      false,
      false,
      [tokens, false, false, true, 0],
      true,
    );
    const logitOf = (wanted: number): number =>
      pairs.find((_, at) => at % 2 === 1 && pairs[at - 1] === wanted) ?? -Infinity;
    return { token, totalWeight, logitOf };
  }
}
