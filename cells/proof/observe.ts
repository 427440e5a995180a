// What a witness makes of a checkpoint, however it arrived.
import { equalBytes } from "@noble/curves/utils.js";
import { z } from "zod";
import type { Certificate } from "../fabric/certificate.ts";
import { envelopeText, evidenceSchema } from "./bundle.ts";
import { originOf } from "./checkpoint.ts";
import { type Breach, breachOf } from "./consistency.ts";
import { parseNoteKey, readNote, signerOf } from "./note.ts";
import { ProofError } from "./proof-error.ts";
import { keysOf, type Restore, restoresSince, successionsIn } from "./succession.ts";

/** A log's checkpoint, with the proof that it extends the one of size `from`. */
export const offerSchema = z.object({
  certificate: envelopeText,
  successors: evidenceSchema.shape.successors,
  checkpoint: z.string().max(1024),
  from: z.int().nonnegative(),
  proof: z.array(z.string().max(44)).max(64),
});

export type Offer = z.output<typeof offerSchema>;

/** `stale`: the offer was made for another checkpoint than the one held, and shows nothing either way. */
export type Finding = "extends" | "stale" | Breach;

/**
 * `certificate` is the offer's, once the root's signature has been checked. A small checkpoint may merely be late, so it
 * is a truncation only below `from`: whoever brings the offer vouches that it was made after `from` had been seen.
 */
export function findingOf(certificate: Certificate, offer: Offer, held: string | undefined): Finding {
  const [note, origin] = [readNote(offer.checkpoint), originOf(certificate.cell)];
  if (note.origin !== origin) throw new ProofError("The certificate is of another cell than the checkpoint.");
  if (offer.checkpoint === held) return "extends";
  if (note.size > signerOf(note, keysOf(origin, new Set([certificate.logKey]), offer.successors)).until)
    throw new ProofError("The checkpoint is signed by a key that had been retired.");
  if (held === undefined) return "extends";
  const earlier = readNote(held);
  if (note.size < earlier.size) return note.size < offer.from && offer.from <= earlier.size ? "truncated" : "stale";
  if (note.size > earlier.size && earlier.size > 0) {
    if (offer.from !== earlier.size) return "stale";
    if (offer.proof.length === 0) throw new ProofError("The log has grown, and gives no consistency proof.");
  }
  return breachOf(earlier, note, earlier.size === 0 ? [] : offer.proof) ?? "extends";
}

/** A restore that the log says cut back what is held. It is only the log's own word, and excuses nothing. */
export function declaredRestore(offer: Offer, held: string): Restore | undefined {
  const [{ size, lines }, successions] = [readNote(held), successionsIn(offer.successors)];
  const signed = successions.find(({ from }) => lines.some(({ id }) => equalBytes(id, parseNoteKey(from).id)));
  return signed && restoresSince(signed.from, successions).find((restore) => restore.size < size);
}

/** Both signed checkpoints, and what else a third party needs to see the breach. */
export type Alarm = { breach: Breach; atMs: number; earlier: string; later: Offer; restore?: Restore | undefined };

/** What a witness keeps of one log. */
export type Witnessed = {
  checkpoint?: string | undefined;
  /** When `checkpoint` was first seen. */
  seenAtMs?: number | undefined;
  alarm?: Alarm | undefined;
  /** The latest alarms that an operator has reset. */
  resetAlarms?: Alarm[] | undefined;
  withholdingSinceMs?: number | undefined;
};

export const witnessedStates = ["consistent", "withholding", "truncated", "forked", "rewritten", "reset"] as const;

export function stateOf({ alarm, withholdingSinceMs, checkpoint }: Witnessed): (typeof witnessedStates)[number] {
  return alarm?.breach ?? (withholdingSinceMs ? "withholding" : checkpoint ? "consistent" : "reset");
}
