import { z } from "zod";
import { idSchema, labelSchema, regionSchema, userSchema } from "../policy/words.ts";
import { type Envelope, envelopeOf, payloadOf, type Signed } from "./signed.ts";

/** 32 bytes, so its last character has two spare bits. */
export const rawKeySchema = z
  .base64url()
  .length(43)
  .refine((text) => /[AEIMQUYcgkosw048]$/.test(text), "Invalid base64url");

/** What a cell asks the root to certify. */
export const enrolmentSchema = z.object({
  cell: idSchema,
  region: regionSchema.nullable(),
  clearance: labelSchema.nullable(),
  /** Ed25519, for heartbeats and key records. */
  signingKey: rawKeySchema,
  /** X25519, for links. */
  sealKey: rawKeySchema,
  /** The C2SP verifier key of its log. */
  logKey: z.string().max(256),
  /** Only for a device: whose it is, and the PEM keys whose model bundles it may load. */
  device: z.object({ user: userSchema, modelKeys: z.array(z.string().max(256)).max(8).default([]) }).optional(),
});

export const certificateSchema = enrolmentSchema.extend({
  serial: z.string().regex(/^[0-9a-f]{24}$/),
  issuedAtMs: z.int(),
  expiresAtMs: z.int(),
});

export type Enrolment = z.output<typeof enrolmentSchema>;
export type Certificate = z.output<typeof certificateSchema>;

/** A device's is signed as another kind, so nothing that admits a member, a witness or a key's issuer can accept it. */
export function kindOf({ device }: Pick<Enrolment, "device">): "device" | "certificate" {
  return device ? "device" : "certificate";
}

export function certificateEnvelope(signed: Signed): Envelope {
  return envelopeOf(kindOf(payloadOf(signed, certificateSchema)), signed);
}
