import { setImmediate } from "node:timers/promises";
import type { LlamaModel } from "node-llama-cpp";
import type { Segment } from "../prompt/completion.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** Tokenising holds the thread that steps the engine, so a long text is first counted this much at a time. */
const sliceChars = 8192;

/** The most that a cut may add to the count. */
const tokensPerCut = 8;

/**
 * Tokenises segments as llama.cpp would their whole text, except that only trusted text makes control tokens. Text is
 * cut at those tokens alone, never at the border of a segment.
 */
export class Tokenizer {
  readonly #model: LlamaModel;
  readonly #vocabulary: Vocabulary;
  readonly #control: RegExp;
  readonly #eagerControl: RegExp;

  constructor(model: LlamaModel, vocabulary: Vocabulary) {
    this.#model = model;
    this.#vocabulary = vocabulary;
    this.#control = anyOf([...vocabulary.controls.keys()]);
    this.#eagerControl = anyOf(vocabulary.eagerControls);
  }

  prompt(segments: Segment[]): number[] {
    const tokens = this.#tokenize(segments, false);
    const { bos, shouldPrependBosToken } = this.#model.tokens;
    return bos !== null && shouldPrependBosToken && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  }

  /** For text that follows other text, and so gets no leading space. */
  continuation(segments: Segment[]): number[] {
    return this.#tokenize(segments, true);
  }

  /** True if `segments` are well beyond `maxTokens`. It lets other work run, and stops as soon as it knows. */
  async exceeds(segments: Segment[], maxTokens: number): Promise<boolean> {
    const text = segments.map((segment) => segment.text).join("");
    if (text.length <= Math.max(sliceChars, maxTokens)) return false;
    let tokens = 0;
    for (let from = 0; from < text.length && tokens <= maxTokens; from += sliceChars) {
      tokens += this.#model.tokenize(text.slice(from, from + sliceChars), true).length - tokensPerCut;
      await setImmediate();
    }
    return tokens > maxTokens;
  }

  #tokenize(segments: Segment[], continues: boolean): number[] {
    const runs: number[][] = [];
    let text = "";
    let stripsRight = false;
    const endText = (stripsLeft: boolean): void => {
      const from = stripsRight ? spaces(text, 0, 1) : 0;
      const to = text.length - (stripsLeft ? spaces(text, text.length - 1, -1) : 0);
      runs.push(this.#plain(text.slice(from, to), continues && runs.length === 0));
      text = "";
    };
    for (const segment of joinTrusted(segments)) {
      // Splitting on a captured pattern puts the matches at the odd places.
      for (const [place, piece] of (segment.trusted ? segment.text.split(this.#control) : [segment.text]).entries()) {
        const control = place % 2 === 1 ? this.#vocabulary.controls.get(piece) : undefined;
        if (!control) {
          text += piece;
          continue;
        }
        endText(control.stripsLeft);
        runs.push([control.token]);
        stripsRight = control.stripsRight;
      }
    }
    endText(false);
    return runs.flat();
  }

  /** A marker that llama.cpp would recognise anyway is cut after its first character. */
  #plain(text: string, continues: boolean): number[] {
    const cuts = [0, ...Array.from(text.matchAll(this.#eagerControl), (match) => match.index + 1)];
    return cuts.flatMap((from, place) =>
      this.#model.tokenize(
        text.slice(from, cuts[place + 1]),
        false,
        continues || from > 0 ? "trimLeadingSpace" : undefined,
      ),
    );
  }
}

/** A template may build one control token from several pieces. */
function joinTrusted(segments: Segment[]): Segment[] {
  const joined: Segment[] = [];
  for (const { text, trusted } of segments) {
    const last = joined.at(-1);
    if (last?.trusted && trusted) last.text += text;
    else joined.push({ text, trusted });
  }
  return joined;
}

/** Counts what C's `isspace` accepts, from one end. */
function spaces(text: string, from: number, direction: 1 | -1): number {
  let count = 0;
  while (/[ \t-\r]/.test(text.charAt(from + count * direction))) count++;
  return count;
}

function anyOf(texts: string[]): RegExp {
  const longestFirst = texts.toSorted((a, b) => b.length - a.length);
  return new RegExp(`(${longestFirst.map((text) => text.replace(/[^\w]/g, "\\$&")).join("|") || "(?!)"})`, "g");
}
