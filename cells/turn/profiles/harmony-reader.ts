import type { Reader, Reading } from "./reader.ts";
import { Scanner } from "./scanner.ts";

const headerMarkers = ["<|start|>", "<|channel|>", "<|constrain|>"];
const endMarkers = ["<|end|>", "<|return|>", "<|call|>"];
const markers = [...headerMarkers, ...endMarkers, "<|message|>"];
/** A prompt ends inside a header, so an answer may open with a recipient and no marker. */
const recipient = " to=";
const maxHeaderLength = 1024;

/** Reads OpenAI's Harmony: messages whose headers name a channel, and for a tool call a recipient. */
export class HarmonyReader implements Reader {
  place: Reader["place"];
  readonly #scanner = new Scanner();
  #header = "";
  /** The first characters, for as long as they could be a recipient. */
  #opening: string | undefined;

  constructor(thinking: boolean) {
    this.place = thinking ? "thinking" : "text";
    this.#opening = thinking ? undefined : "";
  }

  read(chunk: string): Reading[] {
    const readings: Reading[] = [];
    this.#scanner.add(this.#afterOpening(chunk));
    for (;;) {
      const { text, marker } = this.#scanner.next(markers);
      readings.push(...this.#part(text));
      if (marker === undefined) return readings;
      if (marker === "<|message|>") readings.push(...this.#openMessage());
      else {
        this.place = "header";
        this.#header = endMarkers.includes(marker) ? "" : `${this.#header} `.slice(0, maxHeaderLength);
      }
    }
  }

  end(): Reading[] {
    const held = (this.#opening ?? "") + this.#scanner.drain();
    this.#opening = undefined;
    return this.#part(held);
  }

  #afterOpening(chunk: string): string {
    if (this.#opening === undefined) return chunk;
    const opening = this.#opening + chunk;
    if (opening.startsWith(recipient)) this.place = "header";
    this.#opening = this.place !== "header" && recipient.startsWith(opening) ? opening : undefined;
    return this.#opening === undefined ? opening : "";
  }

  #part(text: string): Reading[] {
    if (this.place !== "header") return text === "" ? [] : [{ type: this.place, text }];
    this.#header = (this.#header + text).slice(0, maxHeaderLength);
    return [];
  }

  #openMessage(): Reading[] {
    const words = this.#header.split(/\s+/);
    const name = words.find((word) => word.startsWith("to="))?.replace(/^to=(functions\.)?/, "");
    this.#header = "";
    if (name) {
      this.place = "tool_arguments";
      return [{ type: "tool_call", name }];
    }
    this.place = words.includes("analysis") ? "thinking" : "text";
    return [];
  }
}
