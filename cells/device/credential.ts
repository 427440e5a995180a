import { base64urlnopad } from "@scure/base";
import { z } from "zod";
import type { Signed } from "../fabric/signed.ts";

export const credentialMs = 15 * 60_000;

/** How far a device's clock may run ahead. */
export const skewMs = 5 * 60_000;

/** One without a workspace is good only for syncing. */
export const claimSchema = z.object({ serial: z.string(), workspace: z.string().nullable(), expiresAtMs: z.int() });

export type Claim = z.output<typeof claimSchema>;

const prefix = "clodev_";

export function isCredential(key: string): boolean {
  return key.startsWith(prefix) && key.length <= 8192;
}

export function textOfCredential(certificate: Signed, claim: Signed): string {
  const fields = [certificate, claim].flatMap(({ payload, signature }) => [payload, signature]);
  return prefix + fields.map((bytes) => base64urlnopad.encode(bytes)).join(".");
}

/** It checks no signature, and throws on anything malformed. */
export function readCredential(key: string): { certificate: Signed; claim: Signed } {
  const [a, b, c, d, ...more] = key
    .slice(prefix.length)
    .split(".")
    .map((field) => base64urlnopad.decode(field));
  if (!(a && b && c && d) || more.length > 0) throw new Error("A credential has four fields.");
  return { certificate: { payload: a, signature: b }, claim: { payload: c, signature: d } };
}
