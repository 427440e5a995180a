import type { Grammar } from "./binding.ts";
import { foresee, type Walk } from "./foresight.ts";
import { type Guess, Lookup } from "./lookup.ts";
import type { Tokenizer } from "./tokenizer.ts";
import type { Vocabulary } from "./vocabulary.ts";

type Language = { vocabulary: Vocabulary; tokenizer: Tokenizer };

const maxDraftTokens = 23;

/** What rows add to a step, in steps of one row. The CPU's kernels multiply four together, and the rest one by one. */
const rowCosts = { four: 1.5, single: 0.6 };

/** Enough of an answer to see its layout. */
const maxWrittenChars = 2048;

/** Proposes how one answer goes on, from its context and from its grammar, as far as checking that should pay. */
export class Drafter {
  readonly #language: Language;
  readonly #lookup: Lookup;
  readonly #sources: string;
  #written: string;

  constructor(language: Language, prompt: { tokens: readonly number[]; text: string }) {
    this.#language = language;
    this.#lookup = new Lookup(prompt.tokens);
    this.#sources = prompt.text;
    // The prompt may end with the beginning of the answer.
    this.#written = prompt.text.slice(prompt.text.lastIndexOf("\n") + 1).slice(-maxWrittenChars);
  }

  add(tokens: readonly number[], text: string): void {
    for (const token of tokens) this.#lookup.add(token);
    this.#written = (this.#written + text).slice(-maxWrittenChars);
  }

  /** At most `room` tokens, for a run that already has `rows`. */
  draft(rows: number, room: number, grammar: Grammar | undefined): number[] {
    const most = Math.max(0, Math.min(room, maxDraftTokens));
    let best = { gain: 0, guesses: [] as Guess[] };
    for (const guesses of [this.#lookup.guess(most), grammar ? this.#foreseen(grammar).slice(0, most) : []]) {
      let saved = 0;
      for (const [place, { chance }] of guesses.entries()) {
        saved += chance;
        const gain = saved - costOf(rows + place + 1) + costOf(rows);
        if (gain > best.gain) best = { gain, guesses: guesses.slice(0, place + 1) };
      }
    }
    return best.guesses.map(({ token }) => token);
  }

  #foreseen(grammar: Grammar): Guess[] {
    const { vocabulary, tokenizer } = this.#language;
    const walk: Walk = {
      allows(char): boolean {
        const token = vocabulary.characters.get(char);
        return token !== undefined && grammar.allows(token);
      },
      take: (char): void => grammar.take(vocabulary.characters.get(char) ?? 0),
    };
    const { text, chances } = foresee(walk, { written: this.#written, sources: this.#sources });
    if (text === "") return [];
    let end = 0;
    return tokenizer.continuation([{ text, trusted: false }]).map((token) => {
      end += vocabulary.bytes(token).length;
      return { token, chance: chances[end - 1] ?? 0 };
    });
  }
}

function costOf(rows: number): number {
  return Math.floor(rows / 4) * rowCosts.four + (rows % 4) * rowCosts.single;
}
