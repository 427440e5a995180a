import { z } from "zod";
import { contentsOfEmbedding } from "../../cells/turn/contents.ts";
import { type EmbeddingResult, runEmbedding } from "../../cells/turn/embed.ts";
import type { Turn } from "../../cells/turn/turn.ts";
import { limits, modelField, optional, turnInfoSchema } from "./fields.ts";
import { validate } from "./json-body.ts";
import { errorBody } from "./notices.ts";
import type { Parsed, TurnEndpoint } from "./take-turn.ts";
import { answeringModel, turnInfo } from "./turn-info.ts";
import type { TurnReply } from "./turn-reply.ts";

// Token ids would hide the text from the guards, and belong to another model's vocabulary.
const input = z.string("expected text; token ids are not accepted").min(1);

export const embeddingRequestSchema = z.object({
  model: modelField,
  input: z.union([input, z.array(input).min(1).max(limits.embeddingInputs)]),
  encoding_format: optional(z.enum(["float", "base64"])),
  dimensions: optional(z.int().min(1)),
});

export const embeddingsSchema = z.object({
  object: z.literal("list"),
  model: z.string(),
  data: z.array(
    z.object({ object: z.literal("embedding"), index: z.int(), embedding: z.union([z.array(z.number()), z.string()]) }),
  ),
  usage: z.object({ prompt_tokens: z.int(), total_tokens: z.int() }),
  cloister: turnInfoSchema,
});

export const embeddingsEndpoint: TurnEndpoint = {
  via: "embeddings",
  errorBody,
  parse(turn, body): Parsed {
    const wire = validate(embeddingRequestSchema, body);
    const request = { inputs: [wire.input].flat(), dimensions: wire.dimensions ?? undefined };
    const run = async (reply: TurnReply): Promise<void> =>
      answer(turn, wire, await runEmbedding(turn, wire.model, request), reply);
    return { model: wire.model, purpose: "embedding", contents: () => contentsOfEmbedding(request), run };
  },
};

function answer(
  turn: Turn,
  wire: z.output<typeof embeddingRequestSchema>,
  result: EmbeddingResult,
  reply: TurnReply,
): void {
  if (result.kind === "notice") {
    reply.refuse(result.notice, errorBody(result.notice));
    return;
  }
  const encode = (vector: Float32Array): number[] | string =>
    wire.encoding_format === "base64"
      ? Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength).toString("base64")
      : Array.from(vector);
  reply.json({
    object: "list",
    model: answeringModel(turn),
    data: result.vectors.map((vector, index) => ({ object: "embedding", index, embedding: encode(vector) })),
    usage: { prompt_tokens: result.inputTokens, total_tokens: result.inputTokens },
    cloister: turnInfo(turn),
  } satisfies z.output<typeof embeddingsSchema>);
}
