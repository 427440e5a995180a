import { createHmac, createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** `next` is there only during a rotation, or after one that was cut off. */
export function logKeyFiles(keys: string): { current: string; next: string } {
  return { current: join(keys, "log.pem"), next: join(keys, "log.next.pem") };
}

/** `next` is read first, so that a rename between the two reads cannot hide it. */
export function readLogKeys(keys: string): KeyObject[] {
  const { current, next } = logKeyFiles(keys);
  return [next, current].flatMap((file) => {
    try {
      return createPrivateKey(readFileSync(file));
    } catch {
      return [];
    }
  });
}

/** What HKDF extracts from the cell's first log key. Each later key's file carries it on, and no key follows from it. */
function secretIn(pem: string): Buffer {
  const carried = /-----BEGIN CLOISTER SECRET-----([^-]+)-----END/.exec(pem)?.[1];
  if (carried) return Buffer.from(carried, "base64");
  return createHmac("sha256", "")
    .update(createPrivateKey(pem).export({ type: "pkcs8", format: "der" }))
    .digest();
}

/** HKDF's expansion to 32 bytes, which Node.js does not offer apart from the extraction. */
export function deriveFrom(pem: string, purpose: string): Uint8Array {
  return new Uint8Array(createHmac("sha256", secretIn(pem)).update(`${purpose}\x01`).digest());
}

export function successorOf(pem: string): string {
  const key = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  return `${key}-----BEGIN CLOISTER SECRET-----\n${secretIn(pem).toString("base64")}\n-----END CLOISTER SECRET-----\n`;
}
