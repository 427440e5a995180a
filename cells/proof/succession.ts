import { z } from "zod";
import type { Envelope, Verify } from "../fabric/signed.ts";
import type { NoteKey } from "./checkpoint.ts";
import { openEnvelope, verifierFor } from "./envelopes.ts";
import { parseNoteKey } from "./note.ts";
import { ProofError } from "./proof-error.ts";

/** Signed by `from`, which signs no checkpoint larger than `size`. Both are C2SP verifier keys. */
export const successionSchema = z.object({
  from: z.string(),
  to: z.string(),
  size: z.int().nonnegative(),
  restored: z
    .object({ size: z.int().nonnegative(), atMs: z.int().min(0).max(8.64e15) })
    .optional()
    .describe("The log was restored from a backup of this size, and `to` signs a new epoch that goes on from there."),
});

/** The `size` of a key of which nobody knows how far it signed, or whom else it named. */
export const openEnded = Number.MAX_SAFE_INTEGER;

export type Succession = z.output<typeof successionSchema>;

export type Restore = NonNullable<Succession["restored"]>;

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
    if (retirement?.size === openEnded) continue;
    if (retirement && key.until !== Infinity && keys[at + 1]?.text !== retirement.to)
      throw new ProofError("A retired log key names another successor than the trust file does.");
  }
  if (size > Math.min(signer.until, retirementOf(signer)?.size ?? Infinity))
    throw new ProofError("The checkpoint is signed by a key that had been retired.");
}

/** What these envelopes say. `keysOf` checks them. */
export function successionsIn(successors: Envelope[]): Succession[] {
  return successors.map((envelope) => openEnvelope("succession", envelope, anyone, successionSchema, "A succession"));
}

/** The restores since this key signed, the oldest first. */
export function restoresSince(key: string, successions: Succession[]): Restore[] {
  const restores: Restore[] = [];
  let next = key;
  for (const { from, to, restored } of successions) {
    if (from !== next) continue;
    next = to;
    if (restored) restores.push(restored);
  }
  return restores;
}
