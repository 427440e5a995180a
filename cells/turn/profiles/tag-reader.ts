import type { Reader, Reading } from "./reader.ts";
import { Scanner } from "./scanner.ts";

/** `framing` markers mean nothing to a reader, and are dropped. */
export type Tags = { thinking?: { open: string; close: string }; framing: readonly string[] };

/** Reads protocols that put thinking between two tags. */
export class TagReader implements Reader {
  place: "text" | "thinking";
  readonly #tags: Tags;
  readonly #markers: string[];
  readonly #scanner = new Scanner();
  /** Models pad their tags with blank lines, which belong to neither part. */
  #atPadding: boolean;
  #answered = false;

  constructor(tags: Tags, thinking: boolean) {
    this.#tags = tags;
    this.#markers = [...Object.values(tags.thinking ?? {}), ...tags.framing];
    this.place = thinking && tags.thinking ? "thinking" : "text";
    this.#atPadding = this.place === "thinking";
  }

  read(chunk: string): Reading[] {
    const readings: Reading[] = [];
    this.#scanner.add(chunk);
    for (;;) {
      const { text, marker } = this.#scanner.next(this.#markers);
      readings.push(...this.#part(text));
      if (marker === undefined) return readings;
      if (this.#tags.framing.includes(marker)) continue;
      this.place = marker === this.#tags.thinking?.open ? "thinking" : "text";
      this.#atPadding = this.place === "thinking" || !this.#answered;
    }
  }

  end(): Reading[] {
    return this.#part(this.#scanner.drain());
  }

  #part(raw: string): Reading[] {
    const text = this.#atPadding ? raw.trimStart() : raw;
    if (text === "") return [];
    this.#atPadding = false;
    this.#answered ||= this.place === "text" && text.trim() !== "";
    return [{ type: this.place, text }];
  }
}
