import { equalBytes } from "@noble/curves/utils.js";
import { base64urlnopad } from "@scure/base";
import { type Certificate, certificateSchema } from "../fabric/certificate.ts";
import type { Envelope, Verify } from "../fabric/signed.ts";
import type { Evidence } from "./bundle.ts";
import { type Checkpoint, originOf } from "./checkpoint.ts";
import { checkCosignature, witnessKeyId, witnessName } from "./cosignature.ts";
import { openEnvelope, openKeeper } from "./envelopes.ts";
import { type Note, readNote, signerOf } from "./note.ts";
import { ProofError } from "./proof-error.ts";
import { checkRetirements, keysOf, type LogKey, type Restore, restoresSince, successionsIn } from "./succession.ts";
import { openTrust } from "./trust.ts";

/** A checkpoint whose signer has been traced to what the verifier trusts. */
export type OpenLog = Checkpoint & { cell: string } & {
  /** The fabric's root, if it is trusted. */
  rootKey: Verify | undefined;
  /** The trust file names one of the log's keys itself, so the cell's own word for its policy and place will do. */
  trustedAsItIs: boolean;
  keys: LogKey[];
  certificates: Certificate[];
  witnesses: { cell: string; atMs: number }[];
  /** Each opened an epoch of this log. */
  restores: Restore[];
  /** Those that the trust file knows of, after the checkpoint was signed. */
  laterRestores: Restore[];
};

export function openLog(evidence: Evidence, untrustedTrust: unknown): OpenLog {
  const { rootKey, ...trust } = openTrust(untrustedTrust);
  const certified = (envelopes: Envelope[], what: string): Certificate[] =>
    rootKey ? envelopes.map((envelope) => openEnvelope("certificate", envelope, rootKey, certificateSchema, what)) : [];
  const inForce = ({ serial }: Certificate): boolean => !trust.revoked.includes(serial);

  const note = readNote(evidence.checkpoint);
  const { origin, size, root } = note;
  const certificates = rootKey ? evidence.certificates.map((envelope) => openKeeper(envelope, rootKey)) : [];
  if (certificates.some(({ cell }) => originOf(cell) !== origin))
    throw new ProofError("A certificate is of another cell than the checkpoint.");
  if (certificates.length > 0 && !certificates.some(inForce))
    throw new ProofError("The cell's certificate is revoked.");
  const keys = keysOf(
    origin,
    new Set([...trust.logKeys, ...certificates.filter(inForce).map(({ logKey }) => logKey)]),
    evidence.successors,
  );
  const signer = signerOf(note, keys);
  checkRetirements(keys, signer, size, trust.retired);

  const others = certified(evidence.witnesses, "A witness's certificate").filter(
    (witness) => inForce(witness) && originOf(witness.cell) !== origin,
  );
  const trustedAsItIs = keys.some(({ text }) => trust.logKeys.includes(text));
  return {
    origin,
    size,
    root,
    cell: origin.slice(originOf("").length),
    rootKey,
    trustedAsItIs,
    keys,
    certificates,
    witnesses: cosignersOf(note, others),
    restores: successionsIn(evidence.successors).flatMap(({ restored }) => restored ?? []),
    laterRestores: restoresSince(signer.text, trust.retired),
  };
}

/** A line by an unknown key is passed over, as signed notes require. */
export function cosignersOf({ body, lines }: Note, certificates: Certificate[]): OpenLog["witnesses"] {
  const cosigned = new Map<string, number>();
  for (const { cell, signingKey } of certificates) {
    const witness = { cell, publicKey: base64urlnopad.decode(signingKey) };
    const line = lines.find(({ name, id }) => name === witnessName(cell) && equalBytes(id, witnessKeyId(witness)));
    if (!line) throw new ProofError(`The checkpoint lacks the cosignature of its witness ${cell}.`);
    cosigned.set(cell, checkCosignature(body, line, witness));
  }
  return Array.from(cosigned, ([cell, atMs]) => ({ cell, atMs }));
}
