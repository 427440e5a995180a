import type { ChatRequest, EmbeddingRequest, Embeddings } from "../../cells/turn/model.ts";
import type { Answer } from "./answer.ts";
import type { Provider } from "./provider.ts";
import type { Seal } from "./seal.ts";

export type ChatCall = { id: string; maxOutputTokens: number | undefined; streamed: boolean; seal: Seal };

/** Reads one answer in a vendor's format into an `Answer`. It may throw on any shape that it does not expect. */
export interface AnswerReader {
  /** The data of one server-sent event. */
  event(data: string): void;
  /** The stream has ended cleanly. */
  end(): void;
  whole(json: string): void;
}

/** One vendor API. */
export interface Adapter {
  readonly headers: Record<string, string>;
  readonly chatPath: string;
  readonly modelsPath: string;
  /** Throws a `Fault` for what the vendor cannot honour. */
  chatBody(request: ChatRequest, call: ChatCall): string;
  reader(answer: Answer, seal: Seal): AnswerReader;
  embed(provider: Provider, id: string, request: EmbeddingRequest, signal: AbortSignal): Promise<Embeddings>;
}
