import { z } from "zod";
import { bpeTokenizer } from "./bpe-tokenizer.ts";
import { f32, text, u32 } from "./gguf-header.ts";
import type { Quantization } from "./quantize.ts";
import {
  headCount,
  layerCount,
  type Recipe,
  type Settings,
  type TensorRecipe,
  verified,
  vocabularySize,
  width,
} from "./recipe.ts";

// The defaults are those of LlamaConfig in `transformers`.
const configSchema = z.object({
  rope_scaling: verified(null).optional(),
  rope_parameters: z.object({ rope_type: verified("default").optional(), rope_theta: z.number().positive() }).nullish(),
  rope_interleaved: verified(false).optional(),
  partial_rotary_factor: verified(1).optional(),
  attention_bias: verified(false).optional(),
  mlp_bias: verified(false).optional(),
  hidden_act: verified("silu").optional(),
  quantization_config: verified(null).optional(),
  vocab_size: vocabularySize,
  hidden_size: width,
  intermediate_size: width,
  num_hidden_layers: layerCount,
  num_attention_heads: headCount,
  num_key_value_heads: headCount.nullish(),
  head_dim: z.int().nullish(),
  max_position_embeddings: z
    .int()
    .min(1)
    .max(2 ** 31)
    .default(2048),
  rms_norm_eps: z.number().positive().default(1e-6),
  rope_theta: z.number().positive().default(10_000),
  tie_word_embeddings: z.boolean().default(false),
});

export async function llamaRecipe(settings: Settings, quantization: Quantization = "Q4_0"): Promise<Recipe> {
  const config = await settings.json("config.json", configSchema);
  const { hidden_size: hidden, intermediate_size: inner, vocab_size: vocabulary, tie_word_embeddings: tied } = config;
  const headRows = hidden / config.num_attention_heads;
  if (headRows % 2 !== 0 || (config.head_dim ?? headRows) !== headRows) {
    throw new Error(
      "config.json: only an even head_dim of hidden_size / num_attention_heads is verified for conversion.",
    );
  }
  const keyHeads = config.num_key_value_heads ?? config.num_attention_heads;
  const keyRows = keyHeads * headRows;

  const layer = (index: number): TensorRecipe[] => {
    const named = (from: string, to: string): Pick<TensorRecipe, "from" | "to"> => ({
      from: `model.layers.${index}.${from}.weight`,
      to: `blk.${index}.${to}.weight`,
    });
    const storage = quantization;
    return [
      { ...named("input_layernorm", "attn_norm"), shape: [hidden], storage: "F32" },
      { ...named("self_attn.q_proj", "attn_q"), shape: [hidden, hidden], storage, headRows },
      { ...named("self_attn.k_proj", "attn_k"), shape: [keyRows, hidden], storage, headRows },
      { ...named("self_attn.v_proj", "attn_v"), shape: [keyRows, hidden], storage },
      { ...named("self_attn.o_proj", "attn_output"), shape: [hidden, hidden], storage },
      { ...named("post_attention_layernorm", "ffn_norm"), shape: [hidden], storage: "F32" },
      { ...named("mlp.gate_proj", "ffn_gate"), shape: [inner, hidden], storage },
      { ...named("mlp.up_proj", "ffn_up"), shape: [inner, hidden], storage },
      { ...named("mlp.down_proj", "ffn_down"), shape: [hidden, inner], storage },
    ];
  };
  // The matrix that gives the logits loses the most from four bits, so it always gets eight.
  const tensors: TensorRecipe[] = [
    { from: "model.embed_tokens.weight", to: "token_embd.weight", shape: [vocabulary, hidden], storage: "Q8_0" },
    ...Array.from({ length: config.num_hidden_layers }, (_, index) => layer(index)).flat(),
    { from: "model.norm.weight", to: "output_norm.weight", shape: [hidden], storage: "F32" },
  ];
  if (!tied)
    tensors.push({ from: "lm_head.weight", to: "output.weight", shape: [vocabulary, hidden], storage: "Q8_0" });

  return {
    quantization,
    tensors,
    canonicalName: (stored: string): string | undefined =>
      stored.endsWith(".rotary_emb.inv_freq") || (tied && stored === "lm_head.weight") ? undefined : stored,
    metadata: {
      "general.architecture": text("llama"),
      "llama.vocab_size": u32(vocabulary),
      "llama.block_count": u32(config.num_hidden_layers),
      "llama.context_length": u32(config.max_position_embeddings),
      "llama.embedding_length": u32(hidden),
      "llama.feed_forward_length": u32(inner),
      "llama.attention.head_count": u32(config.num_attention_heads),
      "llama.attention.head_count_kv": u32(keyHeads),
      "llama.attention.layer_norm_rms_epsilon": f32(config.rms_norm_eps),
      "llama.rope.dimension_count": u32(headRows),
      "llama.rope.freq_base": f32(config.rope_parameters?.rope_theta ?? config.rope_theta),
      ...(await bpeTokenizer(settings, vocabulary)),
    },
  };
}
