import type { Part, ToolCallPart } from "./message.ts";
import type { ModelEvent } from "./model.ts";

/** Gathers a stream's events into the ordered parts of one message. */
export class Answer {
  readonly parts: Part[] = [];
  readonly #calls: ToolCallPart[] = [];

  add(event: ModelEvent): void {
    if (event.type === "text" || event.type === "thinking") {
      const last = this.parts.at(-1);
      const open = last?.type === event.type && !("signature" in last) ? last : undefined;
      const part = open ?? { type: event.type, text: "" };
      if (!open) this.parts.push(part);
      part.text += event.text;
      if (event.type === "thinking" && event.signature) Object.assign(part, { signature: event.signature });
    } else if (event.type === "tool_call") {
      const call: ToolCallPart = { type: "tool_call", id: event.id, name: event.name, arguments: "" };
      this.#calls[event.index] = call;
      this.parts.push(call);
    } else if (event.type === "tool_arguments") {
      (this.#calls[event.index] as ToolCallPart).arguments += event.text;
    }
  }
}
