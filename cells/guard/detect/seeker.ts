/**
 * Walks forward through the places where any of a few strings occurs. `indexOf` reads many characters at a step, so
 * a few searches for rare strings cost less than one pass of a regular expression.
 */
export class Seeker {
  readonly #text: string;
  readonly #needles: readonly string[];
  /** Where each needle occurs next, or the text's length. */
  readonly #places: number[];

  constructor(text: string, needles: readonly string[]) {
    this.#text = text;
    this.#needles = needles;
    this.#places = needles.map(() => -1);
  }

  /** The first place from `from` on, or the text's length. `from` must never go back. */
  next(from: number): number {
    const places = this.#places;
    let first = this.#text.length;
    for (let index = 0; index < places.length; index++) {
      let place = places[index] as number;
      if (place < from) {
        place = this.#text.indexOf(this.#needles[index] as string, from);
        if (place < 0) place = this.#text.length;
        places[index] = place;
      }
      if (place < first) first = place;
    }
    return first;
  }
}
