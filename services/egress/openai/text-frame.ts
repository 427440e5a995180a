const key = '"content":"';
const maxLessons = 3;

/** Most events of a stream differ from the one before only in their text, which is then cut out without parsing. */
export class TextFrame {
  #before = "";
  #after = "";
  #lessons = 0;

  /** `data` is an event that was parsed, and that said nothing but `text`. */
  learn(data: string, text: string): void {
    if (this.#lessons === maxLessons) return;
    const at = data.indexOf(key);
    if (at < 0 || at !== data.lastIndexOf(key) || !data.startsWith(`${text}"`, at + key.length)) return;
    if (isEscaped(text)) return;
    this.#lessons++;
    this.#before = data.slice(0, at + key.length);
    this.#after = data.slice(at + key.length + text.length);
  }

  textOf(data: string): string | undefined {
    const start = this.#before.length;
    const end = data.length - this.#after.length;
    if (start === 0 || end < start || data.slice(0, start) !== this.#before || data.slice(end) !== this.#after) {
      return undefined;
    }
    const text = data.slice(start, end);
    return isEscaped(text) ? undefined : text;
  }
}

function isEscaped(text: string): boolean {
  return text.includes('"') || text.includes("\\");
}
