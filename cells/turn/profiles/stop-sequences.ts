import { Scanner } from "./scanner.ts";

/** Cuts a stream before the first stop sequence, however its pieces split it. */
export class StopSequences {
  /** The sequence that ended the stream. */
  matched: string | undefined;
  readonly #sequences: string[];
  readonly #scanner = new Scanner();

  constructor(sequences: readonly string[] = []) {
    this.#sequences = sequences.filter((sequence) => sequence !== "");
  }

  /** Returns the text that is certain to come before any stop sequence. */
  read(text: string): string {
    if (this.matched !== undefined) return "";
    this.#scanner.add(text);
    const scanned = this.#scanner.next(this.#sequences);
    this.matched = scanned.marker;
    return scanned.text;
  }

  end(): string {
    return this.matched === undefined ? this.#scanner.drain() : "";
  }
}
