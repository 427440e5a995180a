import { Answer } from "../../cells/turn/answer.ts";
import type { Part, TextPart, ThinkingPart, ToolCallPart } from "../../cells/turn/message.ts";
import type { Delta } from "../../cells/turn/model.ts";
import { checkShape } from "./json-body.ts";

/** A part that a model can write. */
export type Block = TextPart | ThinkingPart | ToolCallPart;

/** How a wire format prints a block. `more` always belongs to the block that was opened last. */
export type BlockPrinter = {
  open(block: Block, index: number): string;
  more(text: string): string;
  close(block: Block, index: number): string;
};

export function blocksOf(parts: Part[]): Block[] {
  return (parts as Block[]).filter((block) => !isBlank(block));
}

function isBlank(piece: Block | Delta): boolean {
  return piece.type !== "tool_call" && piece.text === "" && !("signature" in piece && piece.signature);
}

/** A call's arguments, unless they are empty, cut short or no object. */
export function argumentsOf(call: ToolCallPart): Record<string, unknown> | undefined {
  try {
    checkShape(call.arguments);
    return call.arguments.trimStart().startsWith("{") ? JSON.parse(call.arguments) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Streams an answer one block at a time, though a model may interleave the arguments of its calls. Whatever begins
 * while a call's arguments are unfinished waits for the end of the answer.
 */
export class BlockStream {
  readonly #printer: BlockPrinter;
  readonly #answer = new Answer();
  readonly blocks = this.#answer.parts as Block[];
  #open = -1;
  #openCall = -1;
  #waiting = false;

  constructor(printer: BlockPrinter) {
    this.#printer = printer;
  }

  add(event: Delta): string {
    if (isBlank(event)) return "";
    this.#answer.add(event);
    if (event.type === "tool_arguments") return event.index === this.#openCall ? this.#printer.more(event.text) : "";
    if (this.#waiting) return "";
    if (event.type !== "tool_call" && this.#open === this.blocks.length - 1) return this.#more(event.text);
    const open = this.blocks[this.#open];
    this.#waiting = open?.type === "tool_call" && !argumentsOf(open);
    if (this.#waiting) return "";
    this.#openCall = event.type === "tool_call" ? event.index : -1;
    return this.#next();
  }

  end(): string {
    let text = "";
    while (this.#open < this.blocks.length) text += this.#next();
    return text;
  }

  #next(): string {
    const last = this.blocks[this.#open];
    const closing = last ? this.#printer.close(last, this.#open) : "";
    const block = this.blocks[++this.#open];
    if (!block) return closing;
    const opening = this.#printer.open(block, this.#open);
    return closing + opening + this.#more(block.type === "tool_call" ? block.arguments : block.text);
  }

  #more(text: string): string {
    return text && this.#printer.more(text);
  }
}
