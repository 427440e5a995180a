import { decideRoute } from "./guards.ts";
import type { EmbeddingRequest, Embeddings } from "./model.ts";
import type { Notice } from "./notice.ts";
import { closeRecord, recordFailure } from "./record.ts";
import { firstToRespond } from "./round-trip.ts";
import type { Turn } from "./turn.ts";

export type EmbeddingResult = ({ kind: "embedded" } & Embeddings) | { kind: "notice"; notice: Notice };

/** Runs an embedding turn, under the same guards as a chat. It resolves once the receipt is on disk. */
export async function runEmbedding(turn: Turn, model: string, request: EmbeddingRequest): Promise<EmbeddingResult> {
  try {
    const routed = decideRoute(turn, { model, purpose: "embedding", needs: [] }, request.inputs);
    const { trip, output } = await firstToRespond(turn, "embedding", routed, (each) =>
      each.model.embed(request, each.call),
    );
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
