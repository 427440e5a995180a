import type { TurnEvent } from "../../../cells/turn/chat.ts";
import type { Turn } from "../../../cells/turn/turn.ts";
import { type Block, type BlockPrinter, BlockStream } from "../blocks.ts";
import { errorBody } from "../notices.ts";
import { turnInfo } from "../turn-info.ts";
import { headOf, outcomeOf, outputText, statusAfter, wireItem } from "./answer.ts";
import type { ItemStatus, WireOutcome } from "./answer-schema.ts";
import type { WireRequest } from "./schema.ts";

const begun: WireOutcome = { status: "in_progress", error: null, incomplete_details: null, output: [], usage: null };

/** For each kind of block: the name of its deltas, and what each of its events says beside the item's id. */
const kinds = {
  text: { name: "response.output_text", place: ',"content_index":0', more: ',"logprobs":[]' },
  thinking: { name: "response.reasoning_summary_text", place: ',"summary_index":0', more: "" },
  tool_call: { name: "response.function_call_arguments", place: "", more: "" },
};

/** An object's JSON without its braces, so that what is constant is printed once and joined to the rest. */
function fields(value: object): string {
  return JSON.stringify(value).slice(1, -1);
}

export class EventWriter implements BlockPrinter {
  readonly #turn: Turn;
  readonly #wire: WireRequest;
  readonly #stream = new BlockStream(this);
  #sequence = 0;
  #head = "";
  #place = "";
  #deltaOpening = "";
  #lastStatus: ItemStatus = "completed";

  constructor(turn: Turn, wire: WireRequest) {
    this.#turn = turn;
    this.#wire = wire;
  }

  write(event: TurnEvent): string {
    switch (event.type) {
      case "start": {
        this.#head = fields(headOf(this.#turn, this.#wire));
        const response = this.#response(begun);
        return this.#print("response.created", response) + this.#print("response.in_progress", response);
      }
      case "end": {
        this.#lastStatus = statusAfter(event.reason);
        const response = this.#response(outcomeOf(this.#turn, this.#stream.blocks, event));
        return this.#stream.end() + this.#print(`response.${this.#lastStatus}`, `${response},${this.#closing()}`);
      }
      case "notice": {
        // Agents look for the failed response, and OpenAI's SDKs throw only on an event that has `error`.
        const { error } = errorBody(event.notice);
        const { code, message, param } = error;
        return (
          this.#print("response.failed", this.#response({ ...begun, status: "failed", error })) +
          this.#print("error", `${fields({ code, message, param, error })},${this.#closing()}`)
        );
      }
      default:
        return this.#stream.add(event);
    }
  }

  open(block: Block, index: number): string {
    const item = wireItem(this.#turn, block, index, "in_progress");
    const { name, place, more } = kinds[block.type];
    this.#place = fields({ item_id: item.id, output_index: index }) + place;
    this.#deltaOpening = `event: ${name}.delta\ndata: {"type":"${name}.delta",${this.#place}${more},"delta":`;
    return (
      this.#print("response.output_item.added", fields({ output_index: index, item })) + this.#part(block, "added", "")
    );
  }

  more(text: string): string {
    return `${this.#deltaOpening}${JSON.stringify(text)},"sequence_number":${this.#sequence++}}\n\n`;
  }

  close(block: Block, index: number): string {
    const status = index === this.#stream.blocks.length - 1 ? this.#lastStatus : "completed";
    const item = wireItem(this.#turn, block, index, status);
    const { name, more } = kinds[block.type];
    const done = (whole: object): string => this.#print(`${name}.done`, `${this.#place}${more},${fields(whole)}`);
    let text = "";
    if (block.type !== "tool_call")
      text = block.text && done({ text: block.text }) + this.#part(block, "done", block.text);
    else if (item.type === "function_call") {
      if (item.arguments !== block.arguments) text = this.more(item.arguments);
      text += done({ name: item.name, arguments: item.arguments });
    }
    return text + this.#print("response.output_item.done", fields({ output_index: index, item }));
  }

  #part(block: Block, stage: "added" | "done", text: string): string {
    if (block.type === "tool_call" || !block.text) return "";
    const [name, part] =
      block.type === "text"
        ? ["content_part", outputText(text)]
        : ["reasoning_summary_part", { type: "summary_text", text }];
    return this.#print(`response.${name}.${stage}`, `${this.#place},${fields({ part })}`);
  }

  #response(outcome: WireOutcome): string {
    return `"response":{${this.#head},${fields(outcome)}}`;
  }

  #closing(): string {
    return fields({ cloister: turnInfo(this.#turn) });
  }

  #print(type: string, rest: string): string {
    return `event: ${type}\ndata: {"type":"${type}",${rest},"sequence_number":${this.#sequence++}}\n\n`;
  }
}
