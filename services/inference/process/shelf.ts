import type { SavedState, States } from "./state-files.ts";

/** Whose turn it was. */
export type Asker = {
  workspace: string;
  principal: string;
  /** Empty for a stateless turn. */
  session: string;
  /** Asked by another cell, which would not tell this one when its session is deleted. */
  borrowed: boolean;
};

/** What one conversation has evaluated. */
export type Prefix = {
  /** Whoever evaluates more adds it here. */
  tokens: number[];
  /** Of its latest turn, whose prompt ended at `promptTokens`. */
  owner: (Asker & { sharedTokens: number; promptTokens: number }) | undefined;
  /** Counts the turns that have ended, so two prefixes with the same one are copies. */
  usedAt: number;
};

export type Shelved = Prefix & { state: SavedState };

/** Each holds a file open, and is compared with every prompt of its owner. */
const maxPrefixes = 256;

/** The prefixes that lost their sequence, or are about to. The least recently used make room. */
export class Shelf {
  readonly #states: States;
  readonly #prefixes = new Set<Shelved>();
  /** Freeing takes milliseconds, so these wait until no first token does. */
  readonly #outdated: SavedState[] = [];

  constructor(states: States) {
    this.#states = states;
  }

  get all(): Shelved[] {
    return [...this.#prefixes];
  }

  /** Not even a system prompt passes from here to another principal. */
  of({ workspace, principal }: Asker): Shelved[] {
    return this.all.filter(({ owner }) => owner?.workspace === workspace && owner.principal === principal);
  }

  /** Whether it now holds what `sequence` does. `spared` is not dropped to make room. */
  async keep(sequence: Prefix & { id: number }, spared?: Prefix): Promise<boolean> {
    const { id, tokens, owner, usedAt } = sequence;
    if (this.all.some((each) => each.usedAt === usedAt)) return true;
    if (owner?.borrowed || tokens.length > this.#states.maxTokens) return false;
    const fits = (): boolean => this.#prefixes.size < maxPrefixes && this.#states.hasRoom(tokens.length);
    if (!fits()) this.sweep();
    for (const stalest of this.all.sort((a, b) => a.usedAt - b.usedAt)) {
      if (fits()) break;
      if (stalest !== spared) this.drop(stalest);
      this.sweep();
    }
    const state = await this.#states.save(id, tokens.length);
    if (state) this.#prefixes.add({ tokens: [...tokens], owner, usedAt, state });
    return state !== undefined;
  }

  /** Nothing can reuse it from now on. Its memory is freed by the next `sweep`. */
  drop(prefix: Shelved): void {
    if (this.#prefixes.delete(prefix)) this.#outdated.push(prefix.state);
  }

  sweep(): void {
    for (const state of this.#outdated.splice(0)) state.free();
  }
}
