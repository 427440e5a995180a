const keyTokens = 3;
const maxDraftTokens = 15;

/**
 * Guesses the next tokens by finding the last three earlier in the context, which pays when an answer copies from its
 * sources. A guess is free to make but costs a little to check, so each is first tested against a token that the model
 * writes unaided, and a draft grows only while the guesses keep being right.
 */
export class Lookup {
  /** From three tokens to the position after their latest occurrence. At most one entry for each token. */
  readonly #after = new Map<number, number>();
  readonly #tokens: number[] = [];
  /** The position that the text is now following, and for how many tokens it has done so. */
  #source: number | undefined;
  #streak = 0;

  add(token: number): void {
    const tokens = this.#tokens;
    const follows = this.#source !== undefined && tokens[this.#source] === token;
    tokens.push(token);
    // A collision only makes a wrong guess.
    const key = tokens.slice(-keyTokens).reduce((hash, each) => Math.imul(hash ^ each, 0x9e3779b1) >> 2, 0);
    this.#streak = follows ? this.#streak + 1 : 0;
    this.#source = follows && this.#source !== undefined ? this.#source + 1 : this.#after.get(key);
    this.#after.set(key, tokens.length);
  }

  /** With the token before it, a draft fills whole groups of four rows, which the CPU's kernels multiply together. */
  draft(maxTokens: number): number[] {
    if (this.#source === undefined || this.#streak === 0) return [];
    const length = this.#streak < 4 ? 3 : this.#streak < 8 ? 7 : maxDraftTokens;
    return this.#tokens.slice(this.#source, this.#source + Math.max(0, Math.min(length, maxTokens)));
  }
}
