import { z } from "zod";
import { idSchema, labelSchema, regionSchema } from "../policy/words.ts";

export const rawKeySchema = z.base64url().length(43);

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
});

export const certificateSchema = enrolmentSchema.extend({
  serial: z.string().regex(/^[0-9a-f]{24}$/),
  issuedAtMs: z.int(),
  expiresAtMs: z.int(),
});

export type Enrolment = z.output<typeof enrolmentSchema>;
export type Certificate = z.output<typeof certificateSchema>;
