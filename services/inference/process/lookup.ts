/** A token that may follow, and the chance that it and all before it in the draft are chosen. */
export type Guess = { token: number; chance: number };

/** For a match of at least `tokens`, how often the next token is taken to follow it too, until the answer shows. */
const priors = [
  { tokens: 12, chance: 0.93 },
  { tokens: 6, chance: 0.8 },
  { tokens: 4, chance: 0.65 },
  { tokens: 3, chance: 0.5 },
  { tokens: 2, chance: 0.3 },
  { tokens: 1, chance: 0.15 },
];

/** A prior counts as this many trials. */
const priorTrials = 4;

const maxPlaces = 64;
const maxMatchTokens = 32;

/**
 * Guesses the next tokens by finding the latest ones earlier in the context, which pays when an answer copies from its
 * sources. Each token that is written tests a guess for free, so the chances follow what this answer is doing.
 */
export class Lookup {
  readonly #tokens: number[] = [];
  /** From a token to the positions after it. */
  readonly #places = new Map<number, number[]>();
  readonly #records = priors.map(({ tokens, chance }) => ({ tokens, hits: chance * priorTrials, trials: priorTrials }));
  /** The position that the text is now following, and how many tokens before it match. */
  #source = { at: 0, matched: 0 };

  constructor(prompt: readonly number[]) {
    for (const token of prompt) this.#index(token);
  }

  add(token: number): void {
    const { at, matched } = this.#source;
    const record = this.#recordOf(matched);
    const follows = record !== undefined && this.#tokens[at] === token;
    if (record) record.trials++;
    if (follows) record.hits++;
    this.#index(token);
    this.#source = follows ? { at: at + 1, matched: matched + 1 } : { at: 0, matched: 0 };
    for (const place of this.#places.get(token)?.slice(-maxPlaces, -1).reverse() ?? []) {
      const length = this.#matchBefore(place);
      if (length > this.#source.matched) this.#source = { at: place, matched: length };
    }
  }

  guess(maxTokens: number): Guess[] {
    const { at, matched } = this.#source;
    if (matched === 0) return [];
    let chance = 1;
    return this.#tokens.slice(at, at + maxTokens).map((token, ahead) => {
      const record = this.#recordOf(matched + ahead);
      chance *= record ? record.hits / record.trials : 0;
      return { token, chance };
    });
  }

  #index(token: number): void {
    const places = this.#places.get(token) ?? [];
    this.#places.set(token, places);
    places.push(this.#tokens.push(token));
  }

  #recordOf(matched: number): { hits: number; trials: number } | undefined {
    return this.#records.find(({ tokens }) => matched >= tokens);
  }

  #matchBefore(place: number): number {
    const tokens = this.#tokens;
    let length = 0;
    while (length < Math.min(place, maxMatchTokens) && tokens[place - 1 - length] === tokens.at(-1 - length)) length++;
    return length;
  }
}
