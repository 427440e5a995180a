import { styleText } from "node:util";
import type { SessionEvent } from "../../../cells/session/events.ts";
import type { SessionPart, ShownMessage } from "../../../cells/session/parts.ts";
import { planText } from "../../../cells/session/transcript.ts";
import { printable } from "../printable.ts";
import { MarkdownStream, type Paint } from "./markdown.ts";

export type Screen = { write(text: string): unknown; isTTY?: boolean; hasColors?(): boolean };

const stepChars = 200;

function painterOf(screen: Screen): Paint {
  const coloured = screen.isTTY && screen.hasColors?.();
  return (styles, text) =>
    coloured && text && styles.length > 0 ? styleText(styles, text, { validateStream: false }) : text;
}

const oneLine = (text: string): string => {
  const flat = printable(text.replace(/\s+/g, " ")).trim();
  return flat.length > stepChars ? `${flat.slice(0, stepChars)}…` : flat;
};

/**
 * The one place where a turn becomes terminal text. The answer goes to `out`, as it was written if that is a pipe, and
 * the steps to `err`. All that a model or tool wrote passes `printable` before any style is added.
 */
export class Formatter {
  readonly #out: Screen;
  readonly #err: Screen;
  readonly #paint: Paint;
  #markdown: MarkdownStream | undefined;
  /** The part whose line has not been ended. */
  #open: { part: number; screen: Screen; atStart: boolean } | undefined;

  constructor(out: Screen, err: Screen) {
    [this.#out, this.#err, this.#paint] = [out, err, painterOf(err)];
  }

  show(event: SessionEvent): void {
    if (event.type === "text" || event.type === "thinking") this.#stream(event.type, event.part, printable(event.text));
    else if (event.type === "part") this.#part(event.value);
    else if (event.type === "reset") this.remark("The cell restarted, and the last words were taken back.");
    else this.close();
  }

  /** A message that was not watched as it came. */
  showWhole({ parts }: Pick<ShownMessage, "parts">): void {
    for (const [part, value] of parts.entries())
      this.show(
        value.type === "text" || value.type === "thinking" ? { ...value, part } : { type: "part", part, value },
      );
    this.close();
  }

  remark(text: string, style: "dim" | "yellow" | "red" = "dim"): void {
    this.close();
    this.#err.write(`${this.#paint([style], printable(text))}\n`);
  }

  close(): void {
    const [open, rest] = [this.#open, this.#markdown?.end() ?? ""];
    this.#open = this.#markdown = undefined;
    if (open && (rest || !open.atStart)) open.screen.write(`${rest}\n`);
  }

  #stream(type: "text" | "thinking", part: number, text: string): void {
    const screen = type === "text" ? this.#out : this.#err;
    if (!text || (type === "thinking" && !screen.isTTY)) return;
    if (this.#open?.part !== part) {
      this.close();
      if (type === "text" && screen.isTTY) this.#markdown = new MarkdownStream(painterOf(screen));
    }
    this.#open = { part, screen, atStart: text.endsWith("\n") };
    screen.write(type === "thinking" ? this.#paint(["dim", "italic"], text) : (this.#markdown?.push(text) ?? text));
  }

  #part(part: SessionPart): void {
    this.close();
    const paint = this.#paint;
    if (part.type === "tool_call")
      this.#err.write(`${paint(["magenta"], `→ ${oneLine(part.name)}`)} ${paint(["dim"], oneLine(part.arguments))}\n`);
    else if (part.type === "tool_result") {
      const fine = part.status === "success" || part.status === "partial";
      this.#err.write(
        `  ${paint([fine ? "green" : "red"], fine ? "✓" : `✗ ${part.verdict === "NET_POSITIVE" ? "failed" : "refused"}:`)} ${paint(["dim"], oneLine(part.text))}\n`,
      );
    } else if (part.type === "plan" || part.type === "draft") {
      this.#stream("text", -1, printable(part.type === "plan" ? planText(part) : `# ${part.title}\n\n${part.text}`));
      this.close();
    } else if (part.type === "citation")
      this.remark(`[${part.marker}] ${oneLine(part.document)}${part.page ? `, page ${part.page}` : ""}`);
    else if (part.type === "notice") this.remark(`${part.message} ${part.recovery}`, "yellow");
    else if (part.type === "withheld") this.remark("Withheld: it drew on something that you may no longer read.");
  }
}
