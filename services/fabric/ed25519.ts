import { createPublicKey, hash, type KeyObject, sign, verify } from "node:crypto";
import type { Sign, Verify } from "../../cells/fabric/signed.ts";

/** The public half, in base64url. It serves for X25519 too. */
export function rawKeyOf(privateKey: KeyObject): string {
  return createPublicKey(privateKey).export({ format: "jwk" }).x as string;
}

export function signerOf(privateKey: KeyObject): Sign {
  return (message) => sign(null, message, privateKey);
}

export function verifierOf(rawKey: string): Verify {
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: rawKey } });
  return (message, signature) => verify(null, message, key, signature);
}

/** Short enough to read aloud. */
export function fingerprintOf(...rawKeys: string[]): string {
  return hash("sha256", rawKeys.join(" ")).slice(0, 24);
}
