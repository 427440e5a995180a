import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";
import { z } from "zod";

/** Each kind is signed under a DSSE type of its own, so that no signature can stand for another kind. */
export type SignedKind =
  | "certificate"
  | "head"
  | "heartbeat"
  | "key"
  | "bundle"
  | "succession"
  | "device"
  | "credential"
  | "step"
  | "journal"
  | "pass";

export type Signed = { payload: Uint8Array; signature: Uint8Array };

/** Ed25519, by whatever is fastest where this runs. */
export type Sign = (message: Uint8Array) => Uint8Array;
export type Verify = (message: Uint8Array, signature: Uint8Array) => boolean;

const typeOf = (kind: SignedKind): string => `urn:cloister:${kind}:v1`;

/** What DSSE signs. */
export function preAuthenticationEncoding(type: string, payload: Uint8Array): Uint8Array {
  return concatBytes(utf8ToBytes(`DSSEv1 ${type.length} ${type} ${payload.length} `), payload);
}

export function signAs(kind: SignedKind, payload: Uint8Array | object, sign: Sign): Signed {
  const bytes = payload instanceof Uint8Array ? payload : utf8ToBytes(JSON.stringify(payload));
  return { payload: bytes, signature: sign(preAuthenticationEncoding(typeOf(kind), bytes)) };
}

export function isSignedAs(kind: SignedKind, { payload, signature }: Signed, verify: Verify): boolean {
  return signature.length === 64 && verify(preAuthenticationEncoding(typeOf(kind), payload), signature);
}

const utf8 = new TextDecoder();

/** It checks no signature, and throws on anything malformed. */
export function payloadOf<Schema extends z.ZodType>({ payload }: Signed, schema: Schema): z.output<Schema> {
  return schema.parse(JSON.parse(utf8.decode(payload)));
}

/** The decoder throws unless the spare bits before the padding are zero. */
const exactBase64 = z.base64().refine((text) => /(^|[^=]|[AQgw]==|[AEIMQUYcgkosw048]=)$/.test(text), "Invalid base64");

/** A DSSE envelope, as files hold it. */
export const envelopeSchema = z
  .object({ payloadType: z.string(), payload: exactBase64, signatures: z.tuple([z.object({ sig: exactBase64 })]) })
  .transform(
    ({ payload, signatures }): Signed => ({
      payload: base64.decode(payload),
      signature: base64.decode(signatures[0].sig),
    }),
  );

export type Envelope = z.input<typeof envelopeSchema>;

export function envelopeOf(kind: SignedKind, { payload, signature }: Signed): Envelope {
  return {
    payloadType: typeOf(kind),
    payload: base64.encode(payload),
    signatures: [{ sig: base64.encode(signature) }],
  };
}
