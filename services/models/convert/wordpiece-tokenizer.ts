import { z } from "zod";
import { flag, i32s, type Metadata, text, texts, u32 } from "./gguf-header.ts";
import { type Settings, verified } from "./recipe.ts";
import { addedTokensSchema, type Token, tokensById, tokenType, vocabSchema } from "./vocabulary.ts";

const tokenizerSchema = z.object({
  normalizer: z.object({
    type: verified("BertNormalizer"),
    clean_text: verified(true),
    handle_chinese_chars: verified(true),
    lowercase: verified(true),
    strip_accents: verified(true).nullish(),
  }),
  pre_tokenizer: z.object({ type: verified("BertPreTokenizer") }),
  added_tokens: addedTokensSchema,
  model: z.object({
    type: verified("WordPiece").optional(),
    continuing_subword_prefix: verified("##"),
    unk_token: verified("[UNK]"),
    vocab: vocabSchema,
  }),
});

/** "seperator" is llama.cpp's spelling. */
const roles = { bos: "[CLS]", eos: "[SEP]", seperator: "[SEP]", unknown: "[UNK]", padding: "[PAD]", mask: "[MASK]" };

export async function wordpieceTokenizer(settings: Settings, size: number): Promise<Metadata> {
  const { model, added_tokens } = await settings.json("tokenizer.json", tokenizerSchema);
  const tokens = tokensById(size, model.vocab, added_tokens);
  const metadata: Metadata = {
    "tokenizer.ggml.model": text("bert"),
    "tokenizer.ggml.tokens": texts(tokens.map(markWordStart)),
    "tokenizer.ggml.token_type": i32s(tokens.map((token) => token.type)),
    "tokenizer.ggml.add_bos_token": flag(true),
    "tokenizer.ggml.add_eos_token": flag(true),
  };
  for (const [role, name] of Object.entries(roles)) {
    const id = model.vocab[name];
    if (id === undefined) throw new Error(`tokenizer.json lacks the token ${name}.`);
    metadata[`tokenizer.ggml.${role}_token_id`] = u32(id);
  }
  return metadata;
}

/** WordPiece marks the pieces that continue a word, and llama.cpp those that start one. */
function markWordStart(token: Token): string {
  if (token.type === tokenType.control) return token.text;
  return token.text.startsWith("##") ? token.text.slice(2) : `▁${token.text}`;
}
