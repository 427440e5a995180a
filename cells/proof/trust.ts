import { base64urlnopad } from "@scure/base";
import type { z } from "zod";
import { rawKeySchema } from "../fabric/certificate.ts";
import type { Verify } from "../fabric/signed.ts";
import { trustSchema } from "./bundle.ts";
import { verifierFor } from "./envelopes.ts";
import { read } from "./proof-error.ts";

/** `rootKey` is the fabric's root, if the file names one. */
export function openTrust(untrusted: unknown): z.output<typeof trustSchema> & { rootKey: Verify | undefined } {
  const trust = read(trustSchema, untrusted, "trust file");
  const root = read(rawKeySchema.optional(), trust.root, "trust file's root");
  return { ...trust, rootKey: root === undefined ? undefined : verifierFor(base64urlnopad.decode(root)) };
}
