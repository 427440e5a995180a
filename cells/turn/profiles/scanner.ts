export type Scanned = { text: string; marker?: string };

/**
 * Finds markers in a stream, holding back only what could still begin one. The marker that ends first wins, and the
 * longest of those, so the result does not depend on how the stream was split.
 */
export class Scanner {
  #held = "";

  add(text: string): void {
    this.#held += text;
  }

  /** The text up to the next marker. Without a `marker` in the result, nothing more is known yet. */
  next(markers: readonly string[]): Scanned {
    const held = this.#held;
    let marker: string | undefined;
    let end = held.length + 1;
    for (const candidate of markers) {
      const at = held.indexOf(candidate);
      const candidateEnd = at + candidate.length;
      if (at < 0 || candidateEnd > end) continue;
      if (candidateEnd < end || candidate.length > (marker?.length ?? 0)) [marker, end] = [candidate, candidateEnd];
    }
    if (marker !== undefined) {
      this.#held = held.slice(end);
      return { text: held.slice(0, end - marker.length), marker };
    }
    const safe = markers.reduce((least, each) => Math.min(least, unfinishedAt(held, each)), held.length);
    this.#held = held.slice(safe);
    return { text: held.slice(0, safe) };
  }

  /** Hands over everything that is held. */
  drain(): string {
    const held = this.#held;
    this.#held = "";
    return held;
  }
}

function unfinishedAt(text: string, marker: string): number {
  const first = marker.charAt(0);
  for (let at = text.indexOf(first, text.length - marker.length + 1); at >= 0; at = text.indexOf(first, at + 1)) {
    if (marker.startsWith(text.slice(at))) return at;
  }
  return text.length;
}
