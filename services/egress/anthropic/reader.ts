import type { FinishReason } from "../../../cells/turn/model.ts";
import type { AnswerReader } from "../adapter.ts";
import { type Answer, isCount } from "../answer.ts";
import { Outage, unreadable } from "../failures.ts";
import type { Seal } from "../seal.ts";

const inputCounts = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"] as const;
type WireUsage = Partial<Record<(typeof inputCounts)[number] | "output_tokens", unknown>>;

/** The fields of a content block, or of a delta to one. */
type WireBlock = Partial<
  Record<"type" | "text" | "thinking" | "signature" | "data" | "id" | "name" | "input" | "partial_json", unknown>
>;
type WireStop = { stop_reason?: string | null; stop_sequence?: unknown };
type WireMessage = WireStop & { type?: string; content: WireBlock[]; usage?: WireUsage };
type WireEvent = {
  type: string;
  index: number;
  message: WireMessage;
  content_block: WireBlock;
  delta: WireBlock & WireStop;
  usage?: WireUsage;
};

type OpenBlock = { start: WireBlock; thinking: string; signature: string; call: number; hasArguments: boolean };

const reasons = new Map<string, FinishReason>([
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "content_filter"],
]);

export class AnthropicReader implements AnswerReader {
  readonly #answer: Answer;
  readonly #seal: Seal;
  readonly #open = new Map<number, OpenBlock>();
  readonly #input = { input_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
  #stop: WireStop = {};

  constructor(answer: Answer, seal: Seal) {
    this.#answer = answer;
    this.#seal = seal;
  }

  /** Types that are not known are passed over, as the API asks. */
  event(data: string): void {
    const event: WireEvent = JSON.parse(data);
    if (event.type === "content_block_delta") this.#delta(event.index, event.delta);
    else if (event.type === "content_block_start") this.#start(event.index, event.content_block);
    else if (event.type === "content_block_stop") this.#close(event.index);
    // Its output count is a placeholder.
    else if (event.type === "message_start") this.#usage({ ...event.message.usage, output_tokens: 0 });
    else if (event.type === "message_delta") {
      if (event.delta.stop_reason) this.#stop = event.delta;
      this.#usage(event.usage);
    } else if (event.type === "message_stop") this.end();
    else if (event.type === "error") throw new Outage("reported an error in its answer");
  }

  end(): void {
    const { stop_reason: reason, stop_sequence: sequence } = this.#stop;
    if (!reason) throw new Outage("ended its answer early");
    if (reason === "schema_enforcement_failed") throw new Outage("could not keep to the schema");
    this.#answer.finish(reasons.get(reason) ?? "stop", typeof sequence === "string" ? sequence : undefined);
  }

  whole(json: string): void {
    const message: WireMessage = JSON.parse(json);
    for (const block of message.content) {
      this.#start(0, block);
      this.#close(0);
    }
    this.#stop = message;
    this.#usage(message.usage);
    this.end();
  }

  #start(index: number, start: WireBlock): void {
    const block = { start, thinking: "", signature: "", call: -1, hasArguments: false };
    if (start.type === "tool_use") {
      if (typeof start.id !== "string" || typeof start.name !== "string") throw unreadable();
      block.call = this.#answer.toolCall(start.id, start.name);
    }
    this.#open.set(index, block);
    this.#delta(index, start);
  }

  #delta(index: number, { text, thinking, signature, partial_json: json }: WireBlock): void {
    if (typeof text === "string") this.#answer.text(text);
    const block = this.#open.get(index);
    if (!block) return;
    if (typeof thinking === "string") {
      block.thinking += thinking;
      this.#answer.thinking(thinking);
    }
    if (typeof signature === "string") block.signature += signature;
    if (typeof json === "string" && json !== "") {
      block.hasArguments = true;
      this.#answer.toolArguments(block.call, json);
    }
  }

  #close(index: number): void {
    const block = this.#open.get(index);
    if (!block) return;
    this.#open.delete(index);
    const { start, thinking, signature } = block;
    if (start.type === "thinking" && signature) this.#sign({ type: "thinking", thinking, signature });
    if (start.type === "redacted_thinking") this.#sign({ type: "redacted_thinking", data: start.data });
    if (start.type === "tool_use" && !block.hasArguments) {
      this.#answer.toolArguments(block.call, JSON.stringify(start.input ?? {}));
    }
  }

  /** The client's copy of the text has personal data restored, so the block as it was signed travels in the seal. */
  #sign(block: object): void {
    this.#answer.signature(this.#seal.close(JSON.stringify(block)));
  }

  /** Anthropic's `input_tokens` leaves out what was read from its cache or written to it. */
  #usage(usage: WireUsage | undefined): void {
    const input = this.#input;
    for (const key of inputCounts) {
      const count = usage?.[key];
      if (isCount(count)) input[key] = count;
    }
    this.#answer.usage({
      inputTokens: input.input_tokens + input.cache_read_input_tokens + input.cache_creation_input_tokens,
      cachedTokens: input.cache_read_input_tokens,
      outputTokens: usage?.output_tokens,
    });
  }
}
