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
  saveSequenceStateToFile(path: string, sequence: number, tokens: Uint32Array): Promise<number>;
  loadSequenceStateFromFile(path: string, sequence: number, maxTokens: number): Promise<Uint32Array>;
};

type AddonModel = { isEogToken(token: number): boolean };

type Addon = {
  AddonSampler: {
    new (model: AddonModel): AddonSampler;
    canBeNextTokenForGrammarEvaluationState(state: object, token: number): boolean;
    acceptGrammarEvaluationStateToken(state: object, token: number): void;
  };
  AddonGrammar: new (gbnf: string) => object;
  AddonGrammarEvaluationState: new (...from: [model: AddonModel, grammar: object] | [copied: object]) => object;
};

/** Tokens for one sequence, of which the last `outputs` get logits. */
export type Run = { sequence: number; position: number; tokens: number[]; outputs: number };

/** `token` is -1 when none is allowed. `logProbability` is there if it was asked for, unless a grammar forced the token. */
export type Sampled = { token: number; logProbability?: number };

/** Where a sampler stands in its grammar. Taking a token here leaves the sampler where it is. */
export type Grammar = { allows(token: number): boolean; take(token: number): void };

/** Copying a grammar's state copies its rules, which for a larger one would cost more than a draft saves. */
const maxCopiedGrammarSize = 24_000;

/** In characters. llama.cpp writes out each repetition as rules of its own. */
function grammarSize(gbnf: string): number {
  return [...gbnf.matchAll(/(\d+)\}/g)].reduce((size, [, repeats]) => size + 8 * Number(repeats), gbnf.length);
}

export interface Sampler {
  /** Absent where there is none, or it is too large to look ahead in. */
  grammar(): Grammar | undefined;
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

  /** Resolves with the bytes written. The caller keeps the tokens. */
  save(sequence: number, path: string): Promise<number> {
    return this.#context.saveSequenceStateToFile(path, sequence, new Uint32Array());
  }

  /** False if it could not; the sequence is then empty. */
  async restore(sequence: number, path: string): Promise<boolean> {
    this.#context.disposeSequence(sequence);
    // With room for no tokens, llama.cpp would read only their count.
    const restored = await this.#context.loadSequenceStateFromFile(path, sequence, 1).catch(() => undefined);
    if (!restored) this.#context.disposeSequence(sequence);
    return restored !== undefined;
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
    let state: object | undefined;
    let copyable = false;
    return {
      grammar: (): Grammar | undefined => (state && copyable ? this.#lookAhead(state) : undefined),
      sample: async (row: number): Promise<Sampled> =>
        plain
          ? this.#weigh(row, sampler, plain, state !== undefined)
          : { token: await this.#context.sampleToken(row, sampler) },
      // An unchanged seed keeps its place in its stream.
      constrain: (gbnf: string | null, generated: number[]): void => {
        state = gbnf === null ? undefined : new AddonGrammarEvaluationState(this.#model, new AddonGrammar(gbnf));
        copyable = grammarSize(gbnf ?? "") <= maxCopiedGrammarSize;
        sampler.applyConfig({
          ...config,
          ...(config.repeatPenaltyTokens && { repeatPenaltyTokens: Uint32Array.from(generated) }),
          ...(state && { grammarEvaluationState: state }),
        });
      },
      dispose: (): void => {
        sampler.dispose();
        plain?.dispose();
      },
    };
  }

  #lookAhead(original: object): Grammar {
    const { AddonSampler, AddonGrammarEvaluationState } = this.#addon;
    let state = original;
    return {
      allows: (token): boolean => AddonSampler.canBeNextTokenForGrammarEvaluationState(state, token),
      take(token): void {
        if (state === original) state = new AddonGrammarEvaluationState(original);
        AddonSampler.acceptGrammarEvaluationStateToken(state, token);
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
