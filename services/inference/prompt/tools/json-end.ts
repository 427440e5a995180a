/** Finds where a streamed JSON object ends. The grammar has already made it well formed. */
export class JsonEnd {
  #depth = 0;
  #inString = false;
  #escaped = false;

  /** How much of `text` belongs to the object, or undefined if all of it does and more is to come. */
  find(text: string): number | undefined {
    for (let at = 0; at < text.length; at++) {
      const character = text[at];
      if (this.#escaped) this.#escaped = false;
      else if (character === "\\") this.#escaped = true;
      else if (character === '"') this.#inString = !this.#inString;
      else if (this.#inString) continue;
      else if (character === "{") this.#depth++;
      else if (character === "}" && --this.#depth === 0) return at + 1;
    }
    return undefined;
  }
}
