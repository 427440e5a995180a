import { likelyTokens, sizeOfTexts } from "../../../cells/turn/estimate.ts";
import type { EmbeddingRequest, Embeddings } from "../../../cells/turn/model.ts";
import { isCount } from "../answer.ts";
import { cannotHonour, unreadable } from "../failures.ts";

export type WireEmbeddings = {
  data: { index?: number; embedding: string | number[] }[];
  usage?: { prompt_tokens?: unknown } | null;
};

export function readEmbeddings({ data, usage }: WireEmbeddings, { inputs, dimensions }: EmbeddingRequest): Embeddings {
  // Gemini leaves out an index of 0.
  const placed = new Map(data.map(({ index, embedding }, at) => [index ?? at, embedding]));
  const vectors = inputs.map((_, at) => vectorOf(placed.get(at)));
  const length = vectors[0]?.length;
  if (data.length !== inputs.length || vectors.some((vector) => vector.length !== length)) throw unreadable();
  if (dimensions !== undefined && length !== dimensions) throw cannotHonour("dimensions");
  const reported = usage?.prompt_tokens;
  return { vectors, inputTokens: isCount(reported) ? reported : likelyTokens(sizeOfTexts(inputs)) };
}

function vectorOf(embedding: string | number[] | undefined): Float32Array {
  // The bytes are copied, since a pooled buffer need not be aligned.
  const vector =
    typeof embedding === "string"
      ? new Float32Array(new Uint8Array(Buffer.from(embedding, "base64")).buffer)
      : new Float32Array(Array.isArray(embedding) ? embedding : []);
  if (vector.length === 0 || !vector.every(Number.isFinite)) throw unreadable();
  return vector;
}
