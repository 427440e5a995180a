import type { FinishReason } from "../../../cells/turn/model.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { AnswerReader } from "../adapter.ts";
import { type Answer, isCount } from "../answer.ts";
import { Outage, unreadable } from "../failures.ts";
import type { Seal } from "../seal.ts";
import { TextFrame } from "./text-frame.ts";

type WireCall = {
  index?: number | null;
  id?: unknown;
  function?: { name?: unknown; arguments?: unknown };
  extra_content?: { google?: { thought_signature?: unknown } };
};

type WireMessage = {
  content?: unknown;
  refusal?: unknown;
  reasoning?: unknown;
  reasoning_content?: unknown;
  tool_calls?: WireCall[] | null;
};

type Wire = {
  error?: unknown;
  object?: string;
  choices?: { delta?: WireMessage; message?: WireMessage; finish_reason?: string | null; stop_reason?: unknown }[];
  usage?: {
    prompt_tokens?: unknown;
    completion_tokens?: unknown;
    total_tokens?: unknown;
    prompt_tokens_details?: { cached_tokens?: unknown } | null;
  } | null;
};

type OpenCall = { index: number; wireIndex: number | undefined; id: string | undefined; mayBeWhole: boolean };

const reasons = new Map<string, FinishReason>([
  ["length", "length"],
  ["model_length", "length"],
  ["content_filter", "content_filter"],
]);

export class OpenAiReader implements AnswerReader {
  readonly #answer: Answer;
  readonly #seal: Seal;
  readonly #calls: OpenCall[] = [];
  readonly #frame = new TextFrame();
  #reason: FinishReason | undefined;
  #stopSequence: string | undefined;

  constructor(answer: Answer, seal: Seal) {
    this.#answer = answer;
    this.#seal = seal;
  }

  event(data: string): void {
    const framed = this.#frame.textOf(data);
    if (framed !== undefined) this.#answer.text(framed);
    else if (data.startsWith("[DONE]")) this.end();
    else {
      const wire: Wire = JSON.parse(data);
      this.#read(wire);
      const text = onlyText(wire);
      if (text) this.#frame.learn(data, text);
    }
  }

  /** The usage comes after the reason, so the answer finishes only here. */
  end(): void {
    if (!this.#reason) throw new Outage("ended its answer early");
    this.#answer.finish(this.#reason, this.#stopSequence);
  }

  whole(json: string): void {
    const wire: Wire = JSON.parse(json);
    this.#read(wire);
    // Gemini sends no message at all when its filter stops an answer.
    if (!wire.choices?.[0]?.message && this.#reason !== "content_filter") throw unreadable();
    this.#reason ??= "stop";
    this.end();
  }

  #read({ error, object, choices, usage }: Wire): void {
    const choice = choices?.[0];
    const reason = choice?.finish_reason;
    if (error || object === "error" || reason === "error" || reason === "abort") {
      throw new Outage("reported an error in its answer");
    }
    const message = choice?.delta ?? choice?.message;
    if (message) {
      const thinking = message.reasoning_content || message.reasoning;
      if (typeof thinking === "string") this.#answer.thinking(thinking);
      this.#content(message.content);
      if (typeof message.refusal === "string") this.#answer.text(message.refusal);
      for (const call of message.tool_calls ?? []) this.#call(call, message === choice?.message);
    }
    if (reason) this.#reason = reasonOf(reason);
    if (reason && typeof choice?.stop_reason === "string") this.#stopSequence = choice.stop_reason;
    if (!usage) return;
    // Gemini counts thinking only in the total.
    const { prompt_tokens: prompt, completion_tokens: completion, total_tokens: total } = usage;
    const beyondPrompt = isCount(prompt) && isCount(total) ? total - prompt : 0;
    this.#answer.usage({
      inputTokens: prompt,
      cachedTokens: usage.prompt_tokens_details?.cached_tokens,
      outputTokens: Math.max(isCount(completion) ? completion : 0, beyondPrompt),
    });
  }

  /** Mistral's reasoning models answer in parts. */
  #content(content: unknown): void {
    if (typeof content === "string") this.#answer.text(content);
    if (!Array.isArray(content)) return;
    for (const part of content) {
      if (typeof part.text === "string") this.#answer.text(part.text);
      for (const thought of [part.thinking ?? []].flat()) {
        const text = thought.text ?? thought;
        if (typeof text === "string") this.#answer.thinking(text);
      }
    }
  }

  /** Providers leave out indexes or ids, or repeat them, so a call is told from the last by whatever differs. */
  #call(wire: WireCall, whole: boolean): void {
    const wireIndex = wire.index ?? undefined;
    const id = typeof wire.id === "string" && wire.id !== "" && wire.id !== "null" ? wire.id : undefined;
    const { name, arguments: given } = wire.function ?? {};
    const text = typeof given === "string" ? given : given ? JSON.stringify(given) : "";
    const signature = wire.extra_content?.google?.thought_signature;
    if (typeof signature === "string") this.#answer.signature(this.#seal.close(signature));

    const here = this.#calls.filter((each) => wireIndex === undefined || each.wireIndex === wireIndex);
    let call = here.findLast((each) => id !== undefined && each.id === id) ?? here.at(-1);
    const another = id ? id !== call?.id : call?.mayBeWhole && text.startsWith("{");
    if (typeof name === "string" && name !== "" && (whole || !call || another)) {
      call = { index: this.#answer.toolCall(id, name), wireIndex, id, mayBeWhole: false };
      this.#calls.push(call);
    }
    if (text === "") return;
    if (!call) throw unreadable();
    call.mayBeWhole = text.trimEnd().endsWith("}");
    this.#answer.toolArguments(call.index, text);
  }
}

/** Gemini adds its own cause after a colon. */
function reasonOf(wire: string): FinishReason {
  const [reason = ""] = wire.split(":", 1);
  // One model's slip is not an outage, and must not open the provider's circuit.
  if (reason === "function_call_filter") {
    throw new Fault(notice("model_unavailable", "The model made a tool call that its provider could not read."));
  }
  return reasons.get(reason) ?? "stop";
}

function onlyText({ choices, usage }: Wire): string | undefined {
  const choice = choices?.[0];
  if (!choice?.delta || choice.finish_reason || usage) return undefined;
  const { content, refusal, reasoning, reasoning_content: thinking, tool_calls: calls } = choice.delta;
  return typeof content === "string" && !(refusal || reasoning || thinking || calls?.length) ? content : undefined;
}
