import { hashOf, type JournalFile, journalType } from "../../cells/device/chain.ts";
import { envelopeOf, signAs } from "../../cells/fabric/signed.ts";
import type { Composition } from "../compose.ts";
import { signerOf } from "../fabric/ed25519.ts";
import { currentLogKey } from "../keys/signing-keys.ts";

export type Stretch = { words: boolean; from?: number; limit?: number };

/** A sealed stretch of the journal. One that would begin past the end is empty, and says where the end is. */
export async function exportJournal(
  { get, config }: Composition,
  { words, ...stretch }: Stretch,
): Promise<JournalFile> {
  const store = await get("store");
  const [cell, atMs, { last }] = [config.cell.id, Date.now(), await store.stepsSoFar([])];
  const size = (last?.seq ?? -1) + 1;
  const from = Math.min(stretch.from ?? 0, size);
  const read = await store.readSteps(from, Math.min(stretch.limit ?? size, size - from));
  const entries = words ? read : read.map(({ words: _, ...link }) => link);
  const worded = entries.filter((entry) => "words" in entry).length;
  const seal = { cell, size: from + entries.length, hash: hashOf(entries.at(-1) ?? last), atMs, from, worded };
  return {
    type: journalType,
    cell,
    certificates: (await store.readEvidence("certificate")).map(({ value }) => value),
    successors: (await store.readEvidence("successor")).map(({ value }) => value),
    seal: envelopeOf("journal", signAs("journal", seal, signerOf(currentLogKey(config)))),
    entries,
  };
}
