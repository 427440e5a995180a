import { z } from "zod";
import { verified } from "./recipe.ts";

/** llama.cpp's token types. */
export const tokenType = { normal: 1, control: 3, userDefined: 4, unused: 5 } as const;

const tokenId = z.int().nonnegative();
export const vocabSchema = z.record(z.string(), tokenId);
export const addedTokensSchema = z
  .array(
    z.object({
      id: tokenId,
      content: z.string(),
      special: z.boolean(),
      lstrip: verified(false),
      rstrip: verified(false),
      single_word: verified(false),
    }),
  )
  .default([]);

export type Token = { text: string; type: number };

/** One token for each row of the embedding matrix, which is often padded beyond the tokenizer's last id. */
export function tokensById(
  size: number,
  vocab: z.infer<typeof vocabSchema>,
  added: z.infer<typeof addedTokensSchema>,
): Token[] {
  const tokens: Token[] = Array.from({ length: size }, (_, id) => ({ text: `[PAD${id}]`, type: tokenType.unused }));
  const put = (id: number, text: string, type: number): void => {
    if (id >= size) throw new Error(`tokenizer.json has a token ${id}, but vocab_size in config.json is ${size}.`);
    tokens[id] = { text, type };
  };
  for (const [text, id] of Object.entries(vocab)) put(id, text, tokenType.normal);
  for (const { id, content, special } of added) put(id, content, special ? tokenType.control : tokenType.userDefined);
  return tokens;
}
