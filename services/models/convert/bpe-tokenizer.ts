import { z } from "zod";
import { flag, i32s, type Metadata, text, texts, u32 } from "./gguf-header.ts";
import { type Settings, useGguf, verified } from "./recipe.ts";
import { addedTokensSchema, tokensById, vocabSchema } from "./vocabulary.ts";

/** llama.cpp does not read a pre-tokeniser's rules; it has each built in under a name. These are `smollm`'s. */
const smollm = z.object({
  type: z.literal("Sequence"),
  pretokenizers: z.tuple([
    z.object({ type: z.literal("Digits"), individual_digits: z.literal(true) }),
    z.object({ type: z.literal("ByteLevel"), add_prefix_space: z.literal(false), use_regex: z.literal(true) }),
  ]),
});

const tokenizerSchema = z.object({
  pre_tokenizer: z
    .unknown()
    .refine((rules) => smollm.safeParse(rules).success, `only SmolLM's is verified for conversion. ${useGguf}`),
  normalizer: verified(null).optional(),
  // ByteLevel only adjusts offsets; any other kind adds tokens.
  post_processor: z.object({ type: verified("ByteLevel") }).nullish(),
  added_tokens: addedTokensSchema,
  model: z.object({
    type: verified("BPE"),
    byte_fallback: verified(false).optional(),
    ignore_merges: verified(false).optional(),
    vocab: vocabSchema,
    merges: z.array(z.union([z.string(), z.tuple([z.string(), z.string()]).transform((pair) => pair.join(" "))])),
  }),
});

const namedToken = z
  .union([z.string(), z.object({ content: z.string() }).transform((token) => token.content)])
  .nullish();
const configSchema = z.object({
  bos_token: namedToken,
  eos_token: namedToken,
  unk_token: namedToken,
  pad_token: namedToken,
  add_bos_token: verified(false).nullish(),
  add_eos_token: verified(false).nullish(),
  add_prefix_space: verified(false).nullish(),
  chat_template: z.string().nullish(),
});

export async function bpeTokenizer(settings: Settings, size: number): Promise<Metadata> {
  const { model, added_tokens } = await settings.json("tokenizer.json", tokenizerSchema);
  const config = await settings.json("tokenizer_config.json", configSchema);
  const tokens = tokensById(size, model.vocab, added_tokens);
  const metadata: Metadata = {
    "tokenizer.ggml.model": text("gpt2"),
    "tokenizer.ggml.pre": text("smollm"),
    "tokenizer.ggml.tokens": texts(tokens.map((token) => token.text)),
    "tokenizer.ggml.token_type": i32s(tokens.map((token) => token.type)),
    "tokenizer.ggml.merges": texts(model.merges),
    "tokenizer.ggml.add_bos_token": flag(false),
    "tokenizer.ggml.add_space_prefix": flag(false),
  };
  if (!config.eos_token) throw new Error("tokenizer_config.json names no eos_token, so an answer would never end.");
  const roles = { bos: config.bos_token, eos: config.eos_token, unknown: config.unk_token, padding: config.pad_token };
  for (const [role, name] of Object.entries(roles)) {
    if (!name) continue;
    const id = tokens.findIndex((token) => token.text === name);
    if (id < 0) throw new Error(`tokenizer_config.json names the token ${name}, which tokenizer.json lacks.`);
    metadata[`tokenizer.ggml.${role}_token_id`] = u32(id);
  }
  const template = settings.has("chat_template.jinja")
    ? await settings.text("chat_template.jinja")
    : config.chat_template;
  if (template) metadata["tokenizer.chat_template"] = text(template);
  return metadata;
}
