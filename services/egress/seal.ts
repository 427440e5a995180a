import { createCipheriv, createDecipheriv, type KeyObject, randomBytes } from "node:crypto";

/** Turns what a vendor needs back into a signature that a client can keep, but neither read nor forge. */
export type Seal = { close(block: string): string; open(signature: string | undefined): string | undefined };

const nonceBytes = 12;
const authTagLength = 16;
const maxSignatureChars = 2 ** 22;

/** What opens was written by this provider for this principal, so it may go back there unscanned. */
export function sealFor(key: KeyObject, provider: string, principal: string): Seal {
  const boundTo = (): Buffer => Buffer.from(JSON.stringify(["thinking", provider, principal]));
  return {
    close(block): string {
      const nonce = randomBytes(nonceBytes);
      const cipher = createCipheriv("aes-256-gcm", key, nonce, { authTagLength }).setAAD(boundTo());
      return Buffer.concat([nonce, cipher.update(block), cipher.final(), cipher.getAuthTag()]).toString("base64");
    },
    open(signature): string | undefined {
      if (!signature || signature.length > maxSignatureChars) return undefined;
      const sealed = Buffer.from(signature, "base64");
      if (sealed.length < nonceBytes + authTagLength) return undefined;
      try {
        const cipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(0, nonceBytes), { authTagLength });
        cipher.setAAD(boundTo()).setAuthTag(sealed.subarray(-authTagLength));
        return Buffer.concat([cipher.update(sealed.subarray(nonceBytes, -authTagLength)), cipher.final()]).toString();
      } catch {
        return undefined;
      }
    },
  };
}
