import { type Overlap, overlap, type Speller } from "./prefix.ts";
import { type Asker, type Prefix, Shelf, type Shelved } from "./shelf.ts";
import type { States } from "./state-files.ts";

export type Prompt = Asker & {
  tokens: number[];
  /** How many leading tokens are only the system prompt. */
  sharedTokens: number;
  /** Reuse only these very tokens, not another spelling of their text. */
  exact: boolean;
};

/** A conversation's place in the context. Its `id` changes when it is moved. */
export type Sequence = Prefix & { id: number; running: boolean };

type Offer<Source> = Overlap & { source: Source };

export interface SequenceMemory {
  canRewind(sequence: number, tokens: number): boolean;
  rewind(sequence: number, tokens: number): boolean;
  copy(source: number, target: number): Promise<void>;
}

/** `copyPasses` is the cost of copying a sequence's whole buffer, in passes over the weights. */
type Options = { count: number; contextTokens: number; copyPasses: number; states: States };

/** Copying by way of a saved state moves only the tokens that are held, at this many times the cost of each. */
const carryFactor = 3;

/** A shorter conversation is evaluated again, so that one-line questions do not crowd the shelf. */
const tokensWorthShelving = 128;

/** Roughly the prompt tokens that are evaluated in the time of one pass. */
const tokensPerPass = 4;

/** A conversation may never return, so it is moved out of the way only if it is worth this many copies. */
const copiesWorthKeeping = 12;

/** A template may open an answer differently once it is history, so a prompt's last tokens need not return. */
const tailTokens = 8;

const nothing: Overlap = { held: 0, covered: 0 };

/**
 * The context's sequences, held for its whole life. Those that run are kept adjacent, since every gap between them
 * costs another pass over the weights at each step. The idle ones, and the shelf behind them, are the cache of
 * evaluated prefixes.
 */
export class Sequences {
  readonly #memory: SequenceMemory;
  readonly #speller: Speller;
  readonly #options: Options;
  readonly #byId: Sequence[];
  readonly #shelf: Shelf;
  #uses = 0;
  #tidied = 0;
  #stepsWithGap = 0;

  constructor(memory: SequenceMemory, speller: Speller, options: Options) {
    this.#memory = memory;
    this.#speller = speller;
    this.#options = options;
    this.#shelf = new Shelf(options.states);
    this.#byId = Array.from({ length: options.count }, (_, id) => ({ id, ...vacant() }));
  }

  /** The sessions of which anything is held. */
  get sessions(): string[] {
    return [...new Set([...this.#byId, ...this.#shelf.all].flatMap(({ owner }) => owner?.session || []))].sort();
  }

  /** Absent when all are running. The sequence already holds what stands for the first `cachedTokens` of the prompt. */
  async claim(prompt: Prompt): Promise<{ sequence: Sequence; cachedTokens: number } | undefined> {
    const fresh = stalest(this.#besideRunning());
    if (!fresh) return undefined;
    const offers = this.#byId.map((source) => ({ source, ...this.#rewindable(source, prompt) }));
    const best = offers.reduce((a, b) => ((b.covered - a.covered || this.#loss(a) - this.#loss(b)) > 0 ? b : a));
    const shelved = this.#shelf.of(prompt).map((source) => ({ source, ...this.#reusable(source, prompt) }));
    const [saved] = shelved
      .filter(({ source, covered }) => covered - best.covered > this.#carryPasses(source) * tokensPerPass)
      .sort((a, b) => b.covered - a.covered);
    const continued = !saved && !best.source.running && continues(best);
    const sequence = continued ? best.source : fresh;
    let kept: Overlap = offers[sequence.id] ?? nothing;
    const copies = !saved && best.covered - kept.covered > this.#copyPasses(best.source) * tokensPerPass;
    if (!continued) await this.#preserve(sequence, kept.held, copies ? best.source : saved?.source);
    if (saved) kept = await this.#restore(saved, sequence);
    else if (copies) {
      await this.#copy(best.source, sequence);
      kept = best;
    }
    for (const { source } of shelved.filter(continues)) this.#shelf.drop(source);
    if (kept.held < sequence.tokens.length && !this.#memory.rewind(sequence.id, kept.held)) kept = nothing;
    const { tokens, exact: _exact, ...asker } = prompt;
    sequence.tokens.length = kept.held;
    sequence.owner = { ...asker, promptTokens: kept.held + tokens.length - kept.covered };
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
    if (!gap || !last || this.#stepsWithGap <= 2 * this.#copyPasses(last) + 2) return;
    // Where the gap holds a long conversation and there is nowhere to put it, the extra pass is the smaller loss.
    if (!(await this.#preserve(gap, 0))) return;
    await this.#transfer(last, gap);
    this.#memory.rewind(last.id, 0);
    [gap.id, last.id] = [last.id, gap.id];
    this.#byId.sort((a, b) => a.id - b.id);
    Object.assign(gap, vacant());
  }

  /** Call it when no first token is awaited. It shelves the conversation that the next turn would evict. */
  async tidy(): Promise<void> {
    this.#shelf.sweep();
    const next = stalest(this.#byId.filter((sequence) => !sequence.running));
    if (!next || next.tokens.length < tokensWorthShelving || next.usedAt === this.#tidied) return;
    this.#tidied = next.usedAt;
    await this.#shelf.keep(next);
  }

  /** A turn that still runs is left alone, and stays among `sessions`. */
  forget(sessions: ReadonlySet<string>): void {
    const gone = ({ owner }: Prefix): boolean => owner !== undefined && sessions.has(owner.session);
    for (const prefix of this.#shelf.all.filter(gone)) this.#shelf.drop(prefix);
    this.#shelf.sweep();
    for (const sequence of this.#byId.filter((each) => !each.running && gone(each))) {
      this.#memory.rewind(sequence.id, 0);
      Object.assign(sequence, vacant());
    }
  }

  #carryPasses({ tokens }: Prefix): number {
    return (this.#options.copyPasses * carryFactor * tokens.length) / this.#options.contextTokens;
  }

  #carries(source: Sequence): boolean {
    return this.#carryPasses(source) < this.#options.copyPasses && this.#options.states.hasRoom(source.tokens.length);
  }

  #copyPasses(source: Sequence): number {
    return this.#carries(source) ? this.#carryPasses(source) : this.#options.copyPasses;
  }

  #loss(offer: Offer<Sequence>): number {
    return offer.source.running ? Number.MAX_SAFE_INTEGER : offer.source.tokens.length - offer.held;
  }

  /**
   * Another principal's sequence offers the system prompt, and only if it is the same to its end and in the same
   * workspace. A partial match would let one caller find out another's, a token at a time, from `cachedTokens`.
   */
  #reusable({ tokens, owner }: Prefix, prompt: Prompt): Overlap {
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
    return found;
  }

  #rewindable(source: Sequence, prompt: Prompt): Overlap {
    const found = this.#reusable(source, prompt);
    return this.#reaches(source, found) ? found : nothing;
  }

  #reaches({ id, tokens }: Sequence, { held }: Overlap): boolean {
    return held === tokens.length || this.#memory.canRewind(id, held);
  }

  /** Returns what `target` then has of the offer. */
  async #restore(offer: Offer<Shelved>, target: Sequence): Promise<Overlap> {
    const restored = await offer.source.state.restore(target.id);
    target.tokens = restored ? [...offer.source.tokens] : [];
    if (!restored) this.#shelf.drop(offer.source);
    return restored && this.#reaches(target, offer) ? offer : nothing;
  }

  /**
   * Before all but `kept` of a sequence is overwritten, shelves it, or else moves it over a staler one. False if it
   * should and cannot.
   */
  async #preserve(sequence: Sequence, kept: number, spared?: Prefix): Promise<boolean> {
    const lost = sequence.tokens.length - kept;
    if (lost >= tokensWorthShelving && (await this.#shelf.keep(sequence, spared))) return true;
    if (lost <= this.#options.copyPasses * tokensPerPass * copiesWorthKeeping) return true;
    const spare = stalest(this.#byId.filter((other) => !other.running && other !== spared));
    if (!spare || spare.usedAt >= sequence.usedAt)
      return this.#byId.some((other) => !other.running && other !== sequence);
    await this.#copy(sequence, spare);
    return true;
  }

  async #copy(source: Sequence, target: Sequence): Promise<void> {
    await this.#transfer(source, target);
    Object.assign(target, { tokens: [...source.tokens], owner: source.owner, usedAt: source.usedAt });
  }

  async #transfer(source: Sequence, target: Sequence): Promise<void> {
    const state = this.#carries(source) ? await this.#options.states.save(source.id, source.tokens.length) : undefined;
    const carried = await state?.restore(target.id).finally(state.free);
    if (!carried) await this.#memory.copy(source.id, target.id);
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

/** Whether a prompt is the next turn of what a prefix holds, so that at most its last answer is lost. */
function continues({ source: { owner, tokens }, held }: Offer<Prefix>): boolean {
  return owner !== undefined && held > 0 && held >= Math.min(owner.promptTokens, tokens.length) - tailTokens;
}

function vacant(): Omit<Sequence, "id"> {
  return { tokens: [], owner: undefined, running: false, usedAt: 0 };
}

function stalest(sequences: Sequence[]): Sequence | undefined {
  return sequences.toSorted((a, b) => a.usedAt - b.usedAt)[0];
}
