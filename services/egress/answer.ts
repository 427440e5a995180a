import { randomUUID } from "node:crypto";
import type { FinishReason, ModelEvent, Usage } from "../../cells/turn/model.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Profile, Reader, Reading } from "../../cells/turn/profiles/reader.ts";

const maxToolCalls = 512;
const charsPerToken = 4;
/** Far beyond any one call, and low enough that sums of counts stay exact. */
const maxCount = 1e9;

/** Gathers one answer's events into batches, whichever vendor they come from. Neighbours of a kind are joined. */
export class Answer {
  readonly #estimateInput: () => number;
  readonly #profile: Profile | undefined;
  #reader: Reader | undefined;
  #events: ModelEvent[] = [];
  #calls: { id: string; hasArguments: boolean }[] = [];
  #finish: ModelEvent | undefined;
  #inputTokens: number | undefined;
  #cachedTokens = 0;
  #outputTokens = 0;
  /** Output since the vendor last gave its count. */
  #uncountedChars = 0;

  constructor(estimateInput: () => number, profile: Profile | undefined) {
    this.#estimateInput = estimateInput;
    this.#profile = profile;
  }

  get finished(): boolean {
    return this.#finish !== undefined;
  }

  text(text: string): void {
    if (text === "") return;
    this.#uncountedChars += text.length;
    if (this.#profile) {
      this.#reader ??= this.#profile.reader({ thinking: beginsInThought(text, this.#profile) });
      this.#addReadings(this.#reader.read(text));
    } else this.#add("text", text);
  }

  thinking(text: string): void {
    this.#uncountedChars += text.length;
    if (text !== "") this.#add("thinking", text);
  }

  signature(signature: string): void {
    this.#events.push({ type: "thinking", text: "", signature });
  }

  /** Returns the call's index. */
  toolCall(id: string | undefined, name: string): number {
    this.#endText();
    this.#uncountedChars += name.length;
    return this.#openCall(id, name);
  }

  toolArguments(index: number, text: string): void {
    this.#uncountedChars += text.length;
    this.#addArguments(index, text);
  }

  /** The vendor's own counts, as far as it gives sound ones. Some send zeros in place of none. */
  usage({ inputTokens, cachedTokens, outputTokens }: Partial<Record<keyof Usage, unknown>>): void {
    if (isCount(inputTokens)) this.#inputTokens = inputTokens;
    if (isCount(cachedTokens)) this.#cachedTokens = cachedTokens;
    if (isCount(outputTokens)) [this.#outputTokens, this.#uncountedChars] = [outputTokens, 0];
  }

  finish(given: FinishReason, stopSequence?: string): void {
    this.#endText();
    const reason = given === "stop" || given === "tool_calls" ? (this.#calls.length ? "tool_calls" : "stop") : given;
    for (const [index, call] of this.#calls.entries()) {
      if (!call.hasArguments && reason === "tool_calls") this.#addArguments(index, "{}");
    }
    this.#finish = { type: "finish", reason, ...(stopSequence !== undefined && { stopSequence }) };
  }

  /** What is new, with the usage so far. There is no batch without output or the finish. */
  take(): ModelEvent[] | undefined {
    const batch = this.#events;
    if (batch.length === 0 && !this.#finish) return undefined;
    this.#events = [];
    this.#inputTokens ??= this.#estimateInput();
    const usage = {
      inputTokens: this.#inputTokens,
      cachedTokens: Math.min(this.#cachedTokens, this.#inputTokens),
      outputTokens: this.#outputTokens + Math.ceil(this.#uncountedChars / charsPerToken),
    };
    batch.push({ type: "usage", usage });
    if (this.#finish) batch.push(this.#finish);
    return batch;
  }

  #endText(): void {
    if (this.#reader) this.#addReadings(this.#reader.end());
    this.#reader = undefined;
  }

  #addReadings(readings: Reading[]): void {
    for (const reading of readings) {
      if (reading.type === "tool_call") this.#openCall(undefined, reading.name);
      else if (reading.type === "tool_arguments") this.#addArguments(this.#calls.length - 1, reading.text);
      else this.#add(reading.type, reading.text);
    }
  }

  #add(type: "text" | "thinking", text: string): void {
    const last = this.#events.at(-1);
    if (last?.type === type && !("signature" in last)) last.text += text;
    else this.#events.push({ type, text });
  }

  /** Some runtimes give no id, or the same one to every call. */
  #openCall(given: string | undefined, name: string): number {
    const index = this.#calls.length;
    if (index === maxToolCalls)
      throw new Fault(notice("model_unavailable", "The model called too many tools at once."));
    const usable = given && !this.#calls.some((call) => call.id === given);
    const id = usable ? given : `call_${randomUUID().replaceAll("-", "")}`;
    this.#calls.push({ id, hasArguments: false });
    this.#events.push({ type: "tool_call", index, id, name });
    return index;
  }

  #addArguments(index: number, text: string): void {
    const call = this.#calls[index];
    if (!call || text === "") return;
    call.hasArguments = true;
    const last = this.#events.at(-1);
    if (last?.type === "tool_arguments" && last.index === index) last.text += text;
    else this.#events.push({ type: "tool_arguments", index, text });
  }
}

export function isCount(value: unknown): value is number {
  return typeof value === "number" && Number.isInteger(value) && value > 0 && value <= maxCount;
}

/** A runtime's template may open the thinking itself. Only an end without a beginning shows that. */
function beginsInThought(text: string, { thinking }: Profile): boolean {
  const end = thinking ? text.indexOf(thinking.close) : -1;
  return thinking !== undefined && end >= 0 && !text.slice(0, end).includes(thinking.open.slice(0, 2));
}
