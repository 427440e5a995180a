import { z } from "zod";
import { successionSchema } from "./succession.ts";
import { bundleType, firstBundleType } from "./type-names.ts";

export const maxChainLength = 5000;

const hashes = z.array(z.string()).max(64);

export const envelopeText = z
  .strictObject({
    payloadType: z.string(),
    payload: z.string(),
    signatures: z.tuple([z.strictObject({ sig: z.string() })]),
  })
  .describe("A DSSE envelope.");

const disclosed = z.strictObject({
  salt: z.string(),
  text: z.string().optional().describe("Absent where the cell kept no content."),
});

const included = z.strictObject({
  statement: z.string().describe("The leaf, exactly as it was hashed: an in-toto Statement as JSON text."),
  index: z.int().nonnegative().describe("The leaf's position in the log, from 0."),
  proof: hashes.describe("The RFC 9162 inclusion proof, in base64."),
});

const entry = included.extend({
  disclosure: z
    .strictObject({ input: disclosed.optional(), output: disclosed.optional() })
    .optional()
    .describe("Only at the asker's choice."),
});

const checkpoint = z.string().describe("The signed C2SP checkpoint that the proofs lead to, with its cosignatures.");

export const policyProofSchema = z.strictObject({
  root: z.string().describe("The Merkle root over all the policy's parts, in hex."),
  size: z.int().min(1),
  head: envelopeText.optional().describe("The root key's signature, in a fabric."),
  parts: z.array(z.strictObject({ text: z.string(), index: z.int().nonnegative(), proof: hashes })).max(30_000),
});

/** What vouches for a log, whichever of its leaves are in question. */
export const evidenceSchema = z.strictObject({
  checkpoint,
  certificates: z.array(envelopeText).max(1000).describe("The cell's own."),
  witnesses: z.array(envelopeText).max(100).describe("The certificates of the cells that cosigned."),
  successors: z.array(envelopeText).max(1000).describe("Each retired log key's word for the next, oldest first."),
});

export const bundleSchema = entry.extend({
  type: z.literal(bundleType),
  ...evidenceSchema.shape,
  earlier: z
    .array(entry)
    .max(maxChainLength)
    .describe("For a whole session, all its receipts before this one, oldest first."),
  policies: z.array(policyProofSchema).max(maxChainLength),
  seal: z.string().describe("The log key's signature over all the rest, so that nothing can be left out."),
});

/** Bundles that were handed out in this form verify for ever. */
export const firstBundleSchema = included.extend({ type: z.literal(firstBundleType), checkpoint });

export const trustSchema = z
  .object({
    root: z.string().optional().describe("The fabric's root: an Ed25519 public key in base64url."),
    revoked: z.array(z.string()).default([]).describe("The serials of revoked certificates."),
    logKeys: z
      .array(z.string())
      .max(10_000)
      .default([])
      .describe("C2SP verifier keys of cells' logs, trusted as they are."),
    retired: z
      .array(successionSchema)
      .max(10_000)
      .default([])
      .describe("Log keys that sign no larger log than `size`, and name no other successor than `to`."),
    modelKeys: z.array(z.string()).default([]).describe("PEM public keys whose model bundles the cell loads."),
  })
  .refine(({ root, logKeys }) => root !== undefined || logKeys.length > 0, "it needs a root or a log key");

export type VerificationBundle = z.output<typeof bundleSchema>;
export type Entry = z.output<typeof entry>;
export type Evidence = z.output<typeof evidenceSchema>;
export type PolicyProof = z.output<typeof policyProofSchema>;
export type Trust = z.input<typeof trustSchema>;
