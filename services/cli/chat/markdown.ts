export type Style = "bold" | "dim" | "italic" | "underline" | "cyan" | "green" | "red" | "yellow" | "magenta";

export type Paint = (styles: Style[], text: string) => string;

/** What could still become the mark that opens a line. */
const undecided = /^\s*(?:#{0,6}|[-*+>]|`{1,2}|```.*)$/;

/** Styles Markdown as it arrives. It holds back only what may be the start of a mark, and never moves the cursor. */
export class MarkdownStream {
  readonly #paint: Paint;
  #held = "";
  #atStart = true;
  #fenced = false;
  #line: Style[] = [];
  #marks = { "**": false, "`": false };

  constructor(paint: Paint) {
    this.#paint = paint;
  }

  push(text: string): string {
    const lines = (this.#held + text).split("\n");
    this.#held = "";
    return lines.map((line, at) => this.#piece(line, at < lines.length - 1)).join("");
  }

  end(): string {
    const rest = this.#held;
    this.#held = "";
    return rest.trimStart().startsWith("```") && this.#atStart ? "" : rest;
  }

  #piece(text: string, ends: boolean): string {
    if (this.#atStart && !ends && text.length < 200 && undecided.test(text)) {
      this.#held = text;
      return "";
    }
    const [mark, rest] = this.#atStart ? this.#open(text) : ["", text];
    const shown = mark + (this.#fenced ? this.#paint(["cyan"], rest) : this.#inline(rest, ends));
    this.#atStart = ends;
    if (ends) [this.#line, this.#marks] = [[], { "**": false, "`": false }];
    return ends ? `${shown}\n` : shown;
  }

  #open(text: string): [mark: string, rest: string] {
    const [whole = "", indent = "", mark = ""] = /^(\s*)(```|#{1,6} |[-*+] |> )/.exec(text) ?? [];
    const rest = text.slice(whole.length);
    if (mark === "```") {
      this.#fenced = !this.#fenced;
      return [this.#paint(["dim"], `${indent}─── ${rest}`.trimEnd()), ""];
    }
    if (this.#fenced || !mark) return ["", text];
    this.#line = mark.startsWith("#") ? ["bold", "underline"] : mark === "> " ? ["italic"] : [];
    return [mark.startsWith("#") ? indent : indent + this.#paint(["dim"], mark === "> " ? "│ " : "• "), rest];
  }

  #inline(text: string, ends: boolean): string {
    const open = !ends && /(?<!\*)\*$/.test(text);
    if (open) this.#held = "*";
    let shown = "";
    for (const piece of (open ? text.slice(0, -1) : text).split(/(\*\*|`)/)) {
      const marks = this.#marks;
      if (piece === "`" || (piece === "**" && !marks["`"])) marks[piece] = !marks[piece];
      else if (piece)
        shown += this.#paint(
          [...this.#line, ...(marks["**"] ? ["bold" as const] : []), ...(marks["`"] ? ["cyan" as const] : [])],
          piece,
        );
    }
    return shown;
  }
}
