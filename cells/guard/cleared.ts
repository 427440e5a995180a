import type { ChatRequest, EmbeddingRequest, Embeddings, ModelCall, ModelEvent } from "../turn/model.ts";
import type { Span } from "./kinds.ts";

declare const cleared: unique symbol;

/** A request that has passed the guards for the model it is given to. Only `cells/guard/clear.ts` makes one. */
export type Cleared<Request> = Request & { readonly [cleared]: true };

/** A `Model` that may lie outside the process, and so takes only what the guards produced. */
export interface GuardedModel {
  chat: (request: Cleared<ChatRequest>, call: ModelCall) => AsyncIterable<ModelEvent[]>;
  embed: (request: Cleared<EmbeddingRequest>, call: ModelCall) => Promise<Embeddings>;
}

/** A second detector that the operator hosts. It returns each text's spans, which may overlap, or throws a `Fault`. */
export type Analyzer = (
  request: Cleared<{ texts: string[]; language: string }>,
  signal: AbortSignal,
) => Promise<Span[][]>;
