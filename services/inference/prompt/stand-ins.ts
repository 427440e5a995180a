import type { Segment } from "./completion.ts";

/** The quote shows whether the template passed the stand-in through `tojson`, and how often. */
const standInPattern = /("?)\uE000(\d+)(\\*)"\uE001("?)/g;

type Original = { text: string; lead: string; trail: string; json: boolean; shared: boolean };

/**
 * Keeps callers' text away from a template. The template renders stand-ins, and the text is put back afterwards in
 * untrusted segments, so nothing that a template does to a string can make a part of it trusted.
 */
export class StandIns {
  /** Whether the text now being hidden belongs to the system prompt. */
  shared = true;
  readonly #originals: Original[] = [];
  readonly #words = new Map<string, string>();

  /** Whitespace at the edges stays visible, because templates trim it. */
  text(whole: string): string {
    const text = whole.trim();
    if (text === "") return whole;
    const lead = whole.slice(0, whole.length - whole.trimStart().length);
    const trail = whole.slice(lead.length + text.length);
    return lead + this.#add({ text, lead, trail, json: false, shared: this.shared }) + trail;
  }

  /** JSON text, which comes out as it is whether the template prints it or serialises it. */
  json(text: string): string {
    return this.#add({ text, lead: "", trail: "", json: true, shared: this.shared });
  }

  /** Equal words get equal stand-ins, because templates look a property's name up in `required`. */
  word(text: string): string {
    const standIn = this.#words.get(text) ?? this.text(text);
    this.#words.set(text, standIn);
    return standIn;
  }

  restore(rendered: string): { prompt: Segment[]; sharedSegments: number } {
    const prompt: Segment[] = [];
    let sharedSegments: number | undefined;
    let from = 0;
    for (const match of rendered.matchAll(standInPattern)) {
      const [whole, before = "", index, escapes = "", after = ""] = match;
      const original = this.#originals[Number(index)];
      if (!original) continue;
      const serialised = original.json && escapes !== "";
      let start = match.index + (serialised ? 0 : before.length);
      let end = match.index + whole.length - (serialised ? 0 : after.length);
      let text = serialised ? original.text : escaped(original.text, escapes.length);
      // Edges that survived rejoin their text, so that it is tokenised as it was written.
      if (start - original.lead.length >= from && rendered.endsWith(original.lead, start)) {
        [text, start] = [original.lead + text, start - original.lead.length];
      }
      if (rendered.startsWith(original.trail, end)) [text, end] = [text + original.trail, end + original.trail.length];
      if (start > from) prompt.push({ text: rendered.slice(from, start), trusted: true });
      if (!original.shared) sharedSegments ??= prompt.length;
      prompt.push({ text, trusted: false });
      from = end;
    }
    sharedSegments ??= prompt.length;
    if (from < rendered.length) prompt.push({ text: rendered.slice(from), trusted: true });
    return { prompt, sharedSegments };
  }

  #add(original: Original): string {
    return `\uE000${this.#originals.push(original) - 1}"\uE001`;
  }
}

/** Each round of JSON escaping turns n backslashes before a quote into 2n + 1. */
function escaped(text: string, backslashes: number): string {
  return backslashes === 0 ? text : escaped(JSON.stringify(text).slice(1, -1), backslashes >> 1);
}
