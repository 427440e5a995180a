import type { Message } from "./message.ts";

export type JsonSchema = Record<string, unknown>;

export type Tool = {
  name: string;
  description?: string | undefined;
  parameters: JsonSchema;
  strict?: boolean | undefined;
};

export type ToolChoice = "auto" | "none" | "required" | { name: string };

export type AnswerFormat =
  | { type: "text" }
  | { type: "json" }
  | { type: "schema"; name: string; schema: JsonSchema; strict?: boolean | undefined };

/** An absent value means the model's own default. */
export type Sampling = {
  maxTokens?: number | undefined;
  temperature?: number | undefined;
  topP?: number | undefined;
  topK?: number | undefined;
  minP?: number | undefined;
  seed?: number | undefined;
  stop?: string[] | undefined;
  frequencyPenalty?: number | undefined;
  presencePenalty?: number | undefined;
  /** From token id to a bias between -100 and 100. */
  logitBias?: Record<string, number> | undefined;
  reasoningEffort?: string | undefined;
  /** Refines `reasoningEffort`, which comes with it, for a provider that counts thinking in tokens. */
  thinkingTokens?: number | undefined;
  /** Asks a model that the cell runs itself for its `confidence` in the answer, from 0 to 1. */
  confidence?: boolean | undefined;
};

export type ChatRequest = {
  messages: Message[];
  tools: Tool[];
  toolChoice: ToolChoice;
  parallelToolCalls: boolean;
  format: AnswerFormat;
  sampling: Sampling;
};

/** `inputTokens` includes `cachedTokens`, the ones that were not evaluated again. */
export type Usage = { inputTokens: number; cachedTokens: number; outputTokens: number };

export type FinishReason = "stop" | "length" | "tool_calls" | "content_filter";

export type ModelEvent =
  | { type: "text"; text: string }
  /** One with a `signature` closes its part, and may have no text. */
  | { type: "thinking"; text: string; signature?: string | undefined }
  /** Opens a call. Indexes count from 0 within one answer. */
  | { type: "tool_call"; index: number; id: string; name: string }
  | { type: "tool_arguments"; index: number; text: string }
  /** The totals so far. It may come many times, so that a turn that is cut short is still counted. */
  | { type: "usage"; usage: Usage }
  | { type: "finish"; reason: FinishReason; stopSequence?: string | undefined; confidence?: number | undefined };

/** The events that carry an answer's content. */
export type Delta = Exclude<ModelEvent, { type: "usage" | "finish" }>;

export type EmbeddingRequest = { inputs: string[]; dimensions?: number | undefined };

export type Embeddings = { vectors: Float32Array[]; inputTokens: number };

/** Who is waiting for a model. Queues are fair between them, and evaluated prefixes are private to a principal. */
export type ModelCall = {
  workspace: string;
  principal: string;
  /** What a local model has evaluated for a session is dropped with it. */
  session?: string | undefined;
  /** Made for another cell. */
  borrowed?: boolean | undefined;
  signal: AbortSignal;
  /** False where the caller waits for the whole answer. */
  streamed?: boolean | undefined;
  traceparent?: string | undefined;
};

export type Purpose = "chat" | "embedding";

/**
 * A model that this cell can call. Failures are thrown as a `Fault`; once `signal` aborts, its reason is thrown.
 * Ending the iteration early cancels the work too.
 */
export interface Model {
  /**
   * Yields whatever arrived together as one batch, and ends after exactly one `finish`. Anything that can refuse the
   * request (its length, a parameter, a full queue) does so before the first batch.
   */
  chat(request: ChatRequest, call: ModelCall): AsyncIterable<ModelEvent[]>;
  embed(request: EmbeddingRequest, call: ModelCall): Promise<Embeddings>;
}
