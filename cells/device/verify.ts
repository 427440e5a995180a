import { utf8ToBytes } from "@noble/hashes/utils.js";
import type { Certificate } from "../fabric/certificate.ts";
import { isSignedAs } from "../fabric/signed.ts";
import { originOf } from "../proof/checkpoint.ts";
import { openEnvelope, openKeeper, verifierFor } from "../proof/envelopes.ts";
import { decodeBase64, ProofError, read } from "../proof/proof-error.ts";
import { keysOf, type LogKey } from "../proof/succession.ts";
import { openTrust } from "../proof/trust.ts";
import {
  digestOfText,
  type Entry,
  hashOf,
  type JournalHead,
  journalHeadSchema,
  journalSchema,
  noHash,
  sealSchema,
  textOfLink,
} from "./chain.ts";
import { breachOf } from "./heads.ts";
import { storyOf } from "./story.ts";

/** The stretch of a journal that begins at `from` and ends at `head`, traced to a trusted key. */
export type OpenJournal = { head: JournalHead; from: number; entries: Entry[]; certificate: Certificate | undefined };

export type JournalVerdict =
  { verified: true; head: JournalHead; story: string[] } | { verified: false; reason: string };

/** Checks a whole journal, and with `synced` that it holds all that a cell has seen of it. */
export function verifyJournal(untrusted: unknown, trust: unknown, synced?: unknown): JournalVerdict {
  try {
    const journal = openJournal(untrusted, trust);
    const { head, from } = journal;
    if (from > 0) throw new ProofError(`The journal lacks its first ${from} steps.`);
    const held = synced === undefined ? undefined : read(journalHeadSchema, synced, "head");
    if (held && held.cell !== head.cell)
      throw new ProofError(`The head is of ${held.cell}, and the journal of ${head.cell}.`);
    const breach = held && breachOf(held, journal);
    if (breach === "gap")
      throw new ProofError(
        `The journal was shortened: it has ${head.size} steps, and its synced head has ${held?.size}.`,
      );
    if (breach) throw new ProofError("The journal has forked: it differs from what was synced.");
    return { verified: true, head, story: storyOf(journal, held) };
  } catch (error) {
    if (error instanceof ProofError) return { verified: false, reason: error.message };
    throw error;
  }
}

/** Throws a `ProofError`. */
export function openJournal(untrusted: unknown, untrustedTrust: unknown): OpenJournal {
  const { cell, entries, ...file } = read(journalSchema, untrusted, "journal");
  const { rootKey: root, ...trust } = openTrust(untrustedTrust);
  const all = root ? file.certificates.map((envelope) => openKeeper(envelope, root)) : [];
  if (all.some((each) => each.cell !== cell))
    throw new ProofError("A certificate is of another cell than the journal.");
  const inForce = all.filter(({ serial }) => !trust.revoked.includes(serial));
  if (all.length > 0 && inForce.length === 0) throw new ProofError(`The certificate of ${cell} is revoked.`);
  const keys = keysOf(
    originOf(cell),
    new Set([...trust.logKeys, ...inForce.map(({ logKey }) => logKey)]),
    file.successors,
  );
  const current = keys.filter(
    ({ until, text }) => until === Infinity && !trust.retired.some(({ from }) => from === text),
  );
  if (current.length === 0) throw new ProofError(`The trust file vouches for no key of ${cell}.`);

  const { from, worded, ...head } = openEnvelope(
    "journal",
    file.seal,
    byAny(current),
    sealSchema,
    "The journal's seal",
  );
  checkLinks(entries, from);
  const last = entries.at(-1);
  if (head.cell !== cell || from + entries.length !== head.size || (last && hashOf(last) !== head.hash))
    throw new ProofError("The journal does not end where its seal does: steps were removed, added or changed.");
  if (entries.filter(({ words }) => words !== undefined).length !== worded)
    throw new ProofError("Words were taken out of the journal after it was sealed.");
  const signed = last && {
    payload: utf8ToBytes(textOfLink(last)),
    signature: decodeBase64(last.signature, "a signature"),
  };
  // The hashes tie every earlier step to this one. The seal alone vouches for one whose key the verifier never knew.
  if (signed && !isSignedAs("step", signed, byAny(keys)) && file.successors.length === 0)
    throw new ProofError(`Step ${head.size} is not signed by ${cell}.`);
  return { head, from, entries, certificate: inForce.at(-1) };
}

function byAny(keys: LogKey[]): ReturnType<typeof verifierFor> {
  return (message, signature) => keys.some(({ publicKey }) => verifierFor(publicKey)(message, signature));
}

function checkLinks(entries: Entry[], from: number): void {
  let previous = from === 0 ? noHash : entries[0]?.previous;
  for (const [at, entry] of entries.entries()) {
    const name = `Step ${from + at + 1}`;
    if (entry.seq !== from + at) throw new ProofError(`${name} is missing or out of order.`);
    if (entry.previous !== previous) throw new ProofError(`${name} does not follow from the step before it.`);
    if (entry.words !== undefined && digestOfText(entry.words) !== entry.digest)
      throw new ProofError(`${name} was edited: its words are not those that were signed.`);
    previous = hashOf(entry);
  }
}
