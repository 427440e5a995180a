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
