import { type Overlap, overlap, type Speller } from "./prefix.ts";

export type Prompt = {
  workspace: string;
  principal: string;
  tokens: number[];
  /** How many leading tokens are only the system prompt. */
  sharedTokens: number;
  /** Reuse only these very tokens, not another spelling of their text. */
  exact: boolean;
};

/** A conversation's place in the context. Its `id` changes when it is moved. */
export type Sequence = {
  id: number;
  /** What has been evaluated. Whoever evaluates more adds it here. */
  tokens: number[];
  /** Of its latest turn, whose prompt ended at `promptTokens`. */
  owner: { workspace: string; principal: string; sharedTokens: number; promptTokens: number } | undefined;
  running: boolean;
  usedAt: number;
};

export interface SequenceMemory {
  canRewind(sequence: number, tokens: number): boolean;
  rewind(sequence: number, tokens: number): boolean;
  copy(source: number, target: number): Promise<void>;
}

/** `copyPasses` is the cost of copying a sequence, in passes over the weights. */
type Options = { count: number; contextTokens: number; copyPasses: number };

/** Roughly the prompt tokens that are evaluated in the time of one pass. */
const tokensPerPass = 4;

/** A conversation may never return, so it is moved out of the way only if it is worth this many copies. */
const copiesWorthKeeping = 12;

/** A template may open an answer differently once it is history, so a prompt's last tokens need not return. */
const tailTokens = 8;

const nothing: Overlap = { held: 0, covered: 0 };

/**
 * The context's sequences, held for its whole life. Those that run are kept adjacent, since every gap between them
 * costs another pass over the weights at each step. The idle ones are the cache of evaluated prefixes.
 */
export class Sequences {
  readonly #memory: SequenceMemory;
  readonly #speller: Speller;
  readonly #options: Options;
  readonly #byId: Sequence[];
  #uses = 0;
  #stepsWithGap = 0;

  constructor(memory: SequenceMemory, speller: Speller, options: Options) {
    this.#memory = memory;
    this.#speller = speller;
    this.#options = options;
    this.#byId = Array.from({ length: options.count }, (_, id) => ({ id, ...vacant() }));
  }

  /** Absent when all are running. The sequence already holds what stands for the first `cachedTokens` of the prompt. */
  async claim(prompt: Prompt): Promise<{ sequence: Sequence; cachedTokens: number } | undefined> {
    const fresh = stalest(this.#besideRunning());
    if (!fresh) return undefined;
    const offers = this.#byId.map((source) => ({ source, ...this.#reusable(source, prompt) }));
    const best = offers.reduce((a, b) => ((b.covered - a.covered || this.#loss(a) - this.#loss(b)) > 0 ? b : a));
    const continued = this.#continues(best);
    const sequence = continued ? best.source : fresh;
    let kept: Overlap = offers[sequence.id] ?? nothing;
    const copies = best.covered - kept.covered > this.#copyTokens;
    if (!continued) await this.#preserve(sequence, kept.held, copies ? best.source : undefined);
    if (copies) {
      await this.#copy(best.source, sequence);
      kept = best;
    }
    if (kept.held < sequence.tokens.length && !this.#memory.rewind(sequence.id, kept.held)) kept = nothing;
    const { workspace, principal, sharedTokens } = prompt;
    sequence.tokens.length = kept.held;
    const promptTokens = kept.held + prompt.tokens.length - kept.covered;
    sequence.owner = { workspace, principal, sharedTokens, promptTokens };
    sequence.running = true;
    return { sequence, cachedTokens: kept.covered };
  }

  release(sequence: Sequence): void {
    sequence.running = false;
    sequence.usedAt = ++this.#uses;
  }

  /** Call it before each step. It closes a gap once that has cost more than the move will. */
  async compact(): Promise<void> {
    const [gap] = this.#gaps();
    this.#stepsWithGap = gap ? this.#stepsWithGap + 1 : 0;
    const last = this.#byId.findLast((sequence) => sequence.running);
    if (!gap || !last || this.#stepsWithGap <= 2 * this.#options.copyPasses + 2) return;
    // Where the gap holds a long conversation and there is nowhere to put it, the extra pass is the smaller loss.
    if (!(await this.#preserve(gap, 0))) return;
    await this.#memory.copy(last.id, gap.id);
    this.#memory.rewind(last.id, 0);
    [gap.id, last.id] = [last.id, gap.id];
    this.#byId.sort((a, b) => a.id - b.id);
    Object.assign(gap, vacant());
  }

  get #copyTokens(): number {
    return this.#options.copyPasses * tokensPerPass;
  }

  /** Whether a prompt is the next turn of what an idle sequence holds, so that at most its last answer is lost. */
  #continues({ source, held }: Overlap & { source: Sequence }): boolean {
    if (source.running || !source.owner || held === 0) return false;
    return held >= Math.min(source.owner.promptTokens, source.tokens.length) - tailTokens;
  }

  #loss(offer: Overlap & { source: Sequence }): number {
    return offer.source.running ? Number.MAX_SAFE_INTEGER : offer.source.tokens.length - offer.held;
  }

  /**
   * Another principal's sequence offers the system prompt, and only if it is the same to its end and in the same
   * workspace. A partial match would let one caller find out another's, a token at a time, from `cachedTokens`.
   */
  #reusable({ id, tokens, owner }: Sequence, prompt: Prompt): Overlap {
    if (owner?.workspace !== prompt.workspace) return nothing;
    const own = owner.principal === prompt.principal;
    let found = overlap(tokens, prompt.tokens, own && !prompt.exact ? this.#speller : undefined);
    if (found.held + prompt.tokens.length - found.covered >= this.#options.contextTokens) {
      found = overlap(tokens, prompt.tokens);
    }
    if (!own) {
      const shared = prompt.sharedTokens;
      found = owner.sharedTokens === shared && found.held >= shared ? { held: shared, covered: shared } : nothing;
    }
    return found.held === tokens.length || this.#memory.canRewind(id, found.held) ? found : nothing;
  }

  /** Before all but `kept` of a sequence is overwritten, moves it over a staler one. False if it should and cannot. */
  async #preserve(sequence: Sequence, kept: number, spared?: Sequence): Promise<boolean> {
    if (sequence.tokens.length - kept <= this.#copyTokens * copiesWorthKeeping) return true;
    const spare = stalest(this.#byId.filter((other) => !other.running && other !== spared));
    if (!spare || spare.usedAt >= sequence.usedAt)
      return this.#byId.some((other) => !other.running && other !== sequence);
    await this.#copy(sequence, spare);
    return true;
  }

  async #copy(source: Sequence, target: Sequence): Promise<void> {
    await this.#memory.copy(source.id, target.id);
    Object.assign(target, { tokens: [...source.tokens], owner: source.owner, usedAt: source.usedAt });
  }

  #gaps(): Sequence[] {
    const first = this.#byId.findIndex((sequence) => sequence.running);
    const last = this.#byId.findLastIndex((sequence) => sequence.running);
    return first < 0 ? [] : this.#byId.slice(first, last).filter((sequence) => !sequence.running);
  }

  /** The idle sequences that can start without making a new gap. */
  #besideRunning(): Sequence[] {
    const idle = this.#byId.filter((sequence) => !sequence.running);
    if (idle.length === this.#byId.length) return idle;
    const gaps = this.#gaps();
    return gaps.length > 0 ? gaps : idle.filter(({ id }) => this.#byId[id - 1]?.running || this.#byId[id + 1]?.running);
  }
}

function vacant(): Omit<Sequence, "id"> {
  return { tokens: [], owner: undefined, running: false, usedAt: 0 };
}

function stalest(sequences: Sequence[]): Sequence | undefined {
  return sequences.toSorted((a, b) => a.usedAt - b.usedAt)[0];
}
