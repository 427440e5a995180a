import { contentsOfEmbedding } from "./contents.ts";
import { sizeOfTexts } from "./estimate.ts";
import { decideRoute } from "./guards.ts";
import { Inspection } from "./inspection.ts";
import type { EmbeddingRequest, Embeddings } from "./model.ts";
import type { Notice } from "./notice.ts";
import { closeRecord, recordFailure } from "./record.ts";
import { firstToRespond } from "./round-trip.ts";
import type { Turn } from "./turn.ts";

export type EmbeddingResult = ({ kind: "embedded" } & Embeddings) | { kind: "notice"; notice: Notice };

/** Runs an embedding turn, under the same guards as a chat. It resolves once the receipt is on disk. */
export async function runEmbedding(turn: Turn, model: string, request: EmbeddingRequest): Promise<EmbeddingResult> {
  try {
    const inspection = new Inspection(turn, contentsOfEmbedding(request));
    const work = {
      routed: decideRoute(turn, model, "embedding", inspection),
      inspection,
      size: sizeOfTexts(request.inputs),
      maxTokens: 0,
    };
    const { trip, output } = await firstToRespond(turn, work, (ready) => ready.model.embed(ready.request, ready.call));
    trip.usage.inputTokens = output.inputTokens;
    trip.answered();
    turn.output = turn.cell.saltedDigest(concatenated(output.vectors));
    await closeRecord(turn, "completed");
    return { kind: "embedded", ...output };
  } catch (error) {
    return { kind: "notice", notice: await recordFailure(turn, error) };
  }
}

function concatenated(vectors: Float32Array[]): Uint8Array {
  const width = vectors[0]?.length ?? 0;
  const all = new Float32Array(vectors.length * width);
  for (const [index, vector] of vectors.entries()) all.set(vector, index * width);
  return new Uint8Array(all.buffer);
}
