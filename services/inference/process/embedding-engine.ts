import { setImmediate } from "node:timers/promises";
import type { LlamaEmbeddingContext, Token } from "node-llama-cpp";
import type { Embeddings } from "../../../cells/turn/model.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import type { CellFrame, EmbeddingCall } from "../../../proto/cloister/inference/v1/inference_pb.ts";
import { unreadable } from "../../wire/enum-codec.ts";
import { decodeEmbeddingRequest } from "../../wire/request.ts";
import { inputTooLong } from "../length.ts";
import type { Engine } from "./engine.ts";
import type { Outbox } from "./outbox.ts";

/** Embeds one slice of inputs at each step. The cell keeps slices short, and takes turns between callers. */
export class EmbeddingEngine implements Engine {
  readonly #context: LlamaEmbeddingContext;
  readonly #contextTokens: number;
  readonly #outbox: Outbox;
  readonly #calls = new Map<number, EmbeddingCall>();

  constructor(context: LlamaEmbeddingContext, contextTokens: number, outbox: Outbox) {
    this.#context = context;
    this.#contextTokens = contextTokens;
    this.#outbox = outbox;
  }

  get busy(): boolean {
    return this.#calls.size > 0;
  }

  accept(frame: CellFrame["kind"]): void {
    if (frame.case !== "embedding") unreadable("call");
    this.#calls.set(frame.value.call, frame.value);
  }

  cancel(call: number): void {
    this.#calls.delete(call);
  }

  async step(flush: () => void): Promise<void> {
    const [next] = this.#calls.values();
    if (!next) return;
    try {
      this.#outbox.embeddings(next.call, await this.#embed(next));
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.#outbox.failure(next.call, error);
    }
    this.#calls.delete(next.call);
    flush();
    await setImmediate();
  }

  async #embed({ call, request, firstIndex, checkOnly }: EmbeddingCall): Promise<Embeddings> {
    const { inputs, dimensions } = decodeEmbeddingRequest(request ?? unreadable("request"));
    const size = this.#context.model.embeddingVectorSize;
    if (dimensions !== undefined && dimensions !== size) {
      const message = `This model's vectors have ${size} dimensions, and cannot be given ${dimensions}.`;
      throw new Fault(notice("invalid_request", message, { param: "dimensions" }));
    }
    const tokenised = inputs.map((input, index) => this.#tokenize(input, firstIndex + index));
    const embeddings: Embeddings = { vectors: [], inputTokens: 0 };
    for (const tokens of checkOnly ? [] : tokenised) {
      if (!this.#calls.has(call)) break;
      embeddings.inputTokens += this.#context.calculateInputLength([...tokens]);
      const { vector } = await this.#context.getEmbeddingFor(tokens);
      const length = Math.hypot(...vector) || 1;
      embeddings.vectors.push(Float32Array.from(vector, (value) => value / length));
    }
    return embeddings;
  }

  #tokenize(input: string, index: number): Token[] {
    const { model } = this.#context;
    const tokens = model.tokenize(input, false);
    // WordPiece drops white space, and the library gives no vector for no tokens.
    if (tokens.length === 0 && input !== "" && model.tokens.bos !== null) tokens.push(model.tokens.bos);
    if (tokens.length === 0) {
      throw new Fault(notice("invalid_request", `The input at index ${index} is empty.`, { param: "input" }));
    }
    if (this.#context.calculateInputLength([...tokens]) > this.#contextTokens) {
      throw inputTooLong(this.#contextTokens, index);
    }
    return tokens;
  }
}
