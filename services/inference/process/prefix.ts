/** The first `held` tokens of a sequence say the same as the first `covered` of a prompt. */
export type Overlap = { held: number; covered: number };

export type Speller = { spelling(token: number): string | undefined };

/** How many tokens two spellings of one text may run before they share a border again. */
const maxDetourTokens = 32;

/**
 * How much of `prompt` is already in `held`, always leaving its last token to be evaluated. A model may write "every",
 * "one" where the tokenizer reads "everyone"; with a `speller`, such stretches match when their bytes do.
 */
export function overlap(held: readonly number[], prompt: readonly number[], speller?: Speller): Overlap {
  const reusable = prompt.length - 1;
  let at: Overlap = { held: 0, covered: 0 };
  while (at.held < held.length && at.covered < reusable) {
    if (held[at.held] === prompt[at.covered]) {
      at.held++;
      at.covered++;
      continue;
    }
    const next = speller && rejoin(held, prompt, at, speller);
    if (!next || next.covered > reusable) break;
    at = next;
  }
  return at;
}

function rejoin(
  held: readonly number[],
  prompt: readonly number[],
  from: Overlap,
  speller: Speller,
): Overlap | undefined {
  const at = { ...from };
  let [heldText, promptText] = ["", ""];
  for (let taken = 0; taken < maxDetourTokens; taken++) {
    const heldIsBehind = heldText.length <= promptText.length;
    const token = heldIsBehind ? held[at.held++] : prompt[at.covered++];
    const spelling = token === undefined ? undefined : speller.spelling(token);
    if (!spelling) return undefined;
    if (heldIsBehind) heldText += spelling;
    else promptText += spelling;
    if (heldText === promptText) return at;
    if (!heldText.startsWith(promptText) && !promptText.startsWith(heldText)) return undefined;
  }
  return undefined;
}
