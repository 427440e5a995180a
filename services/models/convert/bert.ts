import { z } from "zod";
import { f32, flag, text, u32 } from "./gguf-header.ts";
import type { Quantization, Storage } from "./quantize.ts";
import {
  headCount,
  layerCount,
  type Recipe,
  type Settings,
  type TensorRecipe,
  useGguf,
  verified,
  vocabularySize,
  width,
} from "./recipe.ts";
import { wordpieceTokenizer } from "./wordpiece-tokenizer.ts";

const configSchema = z.object({
  position_embedding_type: verified("absolute").optional(),
  hidden_act: verified("gelu").optional(),
  is_decoder: verified(false).optional(),
  vocab_size: vocabularySize,
  hidden_size: width,
  intermediate_size: width,
  num_hidden_layers: layerCount,
  num_attention_heads: headCount,
  max_position_embeddings: z.int().min(1).max(65_536).default(512),
  type_vocab_size: z.int().min(1).max(64).default(2),
  layer_norm_eps: z.number().positive().default(1e-12),
});

const modulesSchema = z.array(
  z.object({
    type: z
      .string()
      .regex(/\.(Transformer|Pooling|Normalize)$/, `this module is not verified for conversion. ${useGguf}`),
  }),
);

const poolingSchema = z.object({
  pooling_mode_mean_tokens: verified(true),
  pooling_mode_cls_token: verified(false).optional(),
  pooling_mode_max_tokens: verified(false).optional(),
  pooling_mode_mean_sqrt_len_tokens: verified(false).optional(),
  pooling_mode_weightedmean_tokens: verified(false).optional(),
  pooling_mode_lasttoken: verified(false).optional(),
});
const meanPooling = 1;

export async function bertRecipe(settings: Settings, quantization: Quantization = "Q8_0"): Promise<Recipe> {
  const config = await settings.json("config.json", configSchema);
  if (!settings.has("modules.json")) {
    throw new Error("This BERT has no modules.json, so it is not a sentence-transformers embedding model.");
  }
  await settings.json("modules.json", modulesSchema);
  await settings.json("1_Pooling/config.json", poolingSchema);
  const { hidden_size: hidden, intermediate_size: inner } = config;

  const table = (from: string, to: string, rows: number, storage: Storage): TensorRecipe => ({
    from: `embeddings.${from}.weight`,
    to: `${to}.weight`,
    shape: [rows, hidden],
    storage,
  });
  const withBias = (from: string, to: string, shape: TensorRecipe["shape"]): TensorRecipe[] => [
    { from: `${from}.weight`, to: `${to}.weight`, shape, storage: shape.length === 1 ? "F32" : quantization },
    { from: `${from}.bias`, to: `${to}.bias`, shape: [shape[0]], storage: "F32" },
  ];
  const layer = (index: number): TensorRecipe[] => {
    const part = (from: string, to: string, shape: TensorRecipe["shape"]): TensorRecipe[] =>
      withBias(`encoder.layer.${index}.${from}`, `blk.${index}.${to}`, shape);
    return [
      ...part("attention.self.query", "attn_q", [hidden, hidden]),
      ...part("attention.self.key", "attn_k", [hidden, hidden]),
      ...part("attention.self.value", "attn_v", [hidden, hidden]),
      ...part("attention.output.dense", "attn_output", [hidden, hidden]),
      ...part("attention.output.LayerNorm", "attn_output_norm", [hidden]),
      ...part("intermediate.dense", "ffn_up", [inner, hidden]),
      ...part("output.dense", "ffn_down", [hidden, inner]),
      ...part("output.LayerNorm", "layer_output_norm", [hidden]),
    ];
  };

  return {
    quantization,
    canonicalName,
    tensors: [
      table("word_embeddings", "token_embd", config.vocab_size, "Q8_0"),
      table("position_embeddings", "position_embd", config.max_position_embeddings, "F32"),
      table("token_type_embeddings", "token_types", config.type_vocab_size, "F32"),
      ...withBias("embeddings.LayerNorm", "token_embd_norm", [hidden]),
      ...Array.from({ length: config.num_hidden_layers }, (_, index) => layer(index)).flat(),
    ],
    metadata: {
      "general.architecture": text("bert"),
      "bert.block_count": u32(config.num_hidden_layers),
      "bert.context_length": u32(config.max_position_embeddings),
      "bert.embedding_length": u32(hidden),
      "bert.feed_forward_length": u32(inner),
      "bert.attention.head_count": u32(config.num_attention_heads),
      "bert.attention.layer_norm_epsilon": f32(config.layer_norm_eps),
      "bert.attention.causal": flag(false),
      "bert.pooling_type": u32(meanPooling),
      "tokenizer.ggml.token_type_count": u32(config.type_vocab_size),
      ...(await wordpieceTokenizer(settings, config.vocab_size)),
    },
  };
}

function canonicalName(stored: string): string | undefined {
  const name = stored.replace(/^bert\./, "");
  return name === "embeddings.position_ids" || name.startsWith("pooler.") ? undefined : name;
}
