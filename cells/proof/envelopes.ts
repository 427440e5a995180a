import { ed25519 } from "@noble/curves/ed25519.js";
import type { z } from "zod";
import { type Certificate, certificateSchema } from "../fabric/certificate.ts";
import { type Envelope, envelopeOf, isSignedAs, type SignedKind, type Verify } from "../fabric/signed.ts";
import { decodeBase64, ProofError, read, readJson } from "./proof-error.ts";

export function verifierFor(publicKey: Uint8Array): Verify {
  return (message, signature) =>
    signature.length === 64 && ed25519.verify(signature, message, publicKey, { zip215: false });
}

/** `what` names it in the error, as the subject of a sentence. */
export function openEnvelope<Schema extends z.ZodType>(
  kind: SignedKind,
  envelope: Envelope,
  verify: Verify,
  schema: Schema,
  what: string,
): z.output<Schema> {
  const name = what.replace(/^\w+ /, "");
  const signed = {
    payload: decodeBase64(envelope.payload, `the ${name}`),
    signature: decodeBase64(envelope.signatures[0].sig, `the ${name}`),
  };
  if (envelope.payloadType !== envelopeOf(kind, signed).payloadType || !isSignedAs(kind, signed, verify))
    throw new ProofError(`${what} was changed, or is not by a trusted key.`);
  return read(schema, readJson(new TextDecoder().decode(signed.payload), name), name);
}

/** The certificate of a log's own keeper, which may be a device. */
export function openKeeper(envelope: Envelope, root: Verify): Certificate {
  const kind = envelope.payloadType.includes(":device:") ? "device" : "certificate";
  return openEnvelope(kind, envelope, root, certificateSchema, "The cell's certificate");
}
