import { generateKeyPairSync, randomBytes } from "node:crypto";
import type { Certificate } from "../../../cells/fabric/certificate.ts";
import { signAs } from "../../../cells/fabric/signed.ts";
import type { Identity } from "../../../services/fabric/authority.ts";
import { rawKeyOf, signerOf } from "../../../services/fabric/ed25519.ts";

/** A root that lives in memory. */
export function memoryRoot() {
  const key = generateKeyPairSync("ed25519").privateKey;
  const [root, sign] = [rawKeyOf(key), signerOf(key)];
  const certify = (cell: string, region: string, more: Partial<Certificate> = {}): Identity => {
    const [signing, seal] = [generateKeyPairSync("ed25519").privateKey, generateKeyPairSync("x25519").privateKey];
    const certificate = {
      cell,
      region,
      clearance: "secret",
      signingKey: rawKeyOf(signing),
      sealKey: rawKeyOf(seal),
      logKey: "",
      serial: randomBytes(12).toString("hex"),
      issuedAtMs: 0,
      expiresAtMs: Date.UTC(2100, 0),
      ...more,
    };
    const sealSecret = Buffer.from(seal.export({ format: "jwk" }).d!, "base64url");
    return { root, certificate, signed: signAs("certificate", certificate, sign), sign: signerOf(signing), sealSecret };
  };
  return { root, sign, certify };
}
