import { z } from "zod";
import type { Envelope, Verify } from "../fabric/signed.ts";
import type { NoteKey } from "./checkpoint.ts";
import { openEnvelope, verifierFor } from "./envelopes.ts";
import { parseNoteKey } from "./note.ts";
import { ProofError } from "./proof-error.ts";

/** Signed by `from`, which signs no checkpoint larger than `size`. Both are C2SP verifier keys. */
export const successionSchema = z.object({ from: z.string(), to: z.string(), size: z.int().nonnegative() });

export type Succession = z.output<typeof successionSchema>;

/** `until` is the largest checkpoint that it may have signed. */
export type LogKey = NoteKey & { text: string; until: number };

const anyone: Verify = () => true;

/** The log's keys from the first that is `trusted` on, the current one last. */
export function keysOf(origin: string, trusted: ReadonlySet<string>, successors: Envelope[]): LogKey[] {
  const keyOf = (text: string, until = Infinity): LogKey => ({ ...parseNoteKey(text), text, until });
  if (successors.length === 0)
    return [...trusted].filter((text) => text.startsWith(`${origin}+`)).map((text) => keyOf(text));
  const keys: LogKey[] = [];
  let next: string | undefined;
  for (const envelope of successors) {
    const what = "A succession of log keys";
    const { from, to, size } = openEnvelope("succession", envelope, anyone, successionSchema, what);
    const retired = keyOf(from, size);
    openEnvelope("succession", envelope, verifierFor(retired.publicKey), successionSchema, what);
    if ((next ?? from) !== from) throw new ProofError("The successions of log keys do not follow one another.");
    if (keys.length > 0 || trusted.has(from)) keys.push(retired);
    next = to;
  }
  return keys.length > 0 || trusted.has(next as string) ? [...keys, keyOf(next as string)] : [];
}

/** Holds keys to what the verifier knows of their retirement, since whoever stole one would leave that out. */
export function checkRetirements(keys: LogKey[], signer: LogKey, size: number, known: Succession[]): void {
  const retirementOf = ({ text }: LogKey): Succession | undefined => known.find(({ from }) => from === text);
  for (const [at, key] of keys.entries()) {
    const retirement = retirementOf(key);
    if (retirement && key.until !== Infinity && keys[at + 1]?.text !== retirement.to)
      throw new ProofError("A retired log key names another successor than the trust file does.");
  }
  if (size > Math.min(signer.until, retirementOf(signer)?.size ?? Infinity))
    throw new ProofError("The checkpoint is signed by a key that had been retired.");
}
