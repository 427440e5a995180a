import { z } from "zod";
import { hexSha256 } from "./signature.ts";

export const manifestFile = "cloister.json";
export const maxManifestBytes = 1 << 20;

const fileRecord = z.object({ path: z.string(), sizeBytes: z.int().nonnegative(), sha256: hexSha256 });

const origin = z.object({
  /** `hf:owner/repo`, or `file:NAME` without the folders above it, since bundles travel. */
  ref: z.string(),
  revision: z.string().optional(),
  /** The publisher's files that the bundle was made from. */
  files: z.array(fileRecord),
});

/** It holds no time or machine name, so the same source gives the same bundle digest anywhere. */
export const manifestSchema = z.object({
  format: z.literal(1),
  purpose: z.enum(["chat", "embedding"]),
  architecture: z.string(),
  quantization: z.string().optional(),
  weights: z.string(),
  files: z.array(fileRecord),
  source: origin.optional(),
});

export type FileRecord = z.infer<typeof fileRecord>;
export type Origin = z.infer<typeof origin>;
export type Manifest = z.infer<typeof manifestSchema>;
