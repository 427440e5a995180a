import { z } from "zod";

import { bundleType } from "./type-names.ts";

export const bundleSchema = z.strictObject({
  type: z.literal(bundleType),
  statement: z.string().describe("The leaf, exactly as it was hashed: an in-toto Statement as JSON text."),
  index: z.int().nonnegative().describe("The leaf's position in the log, from 0."),
  proof: z.array(z.string()).max(64).describe("The RFC 9162 inclusion proof, in base64."),
  checkpoint: z.string().describe("The signed C2SP checkpoint that the proof leads to."),
});

export const trustSchema = z.object({
  logKeys: z.array(z.string()).min(1).max(10_000).describe("C2SP verifier keys, one for each cell's log."),
  root: z.string().optional().describe("The fabric's root: an Ed25519 public key in base64url."),
  modelKeys: z.array(z.string()).default([]).describe("PEM public keys whose model bundles the cell loads."),
});

export type VerificationBundle = z.output<typeof bundleSchema>;
export type Trust = z.output<typeof trustSchema>;
