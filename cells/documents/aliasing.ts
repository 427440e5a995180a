import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import type { Replacement } from "../guard/aliases.ts";

/** A value has the same alias throughout one room. No table is kept, so nothing can restore it. */
export function roomAliases(key: Uint8Array, room: string): Replacement {
  const known = new Map<string, number>();
  return (value, type) => {
    const plain = value
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[\s\p{Cf}-]/gu, "");
    const number = known.get(plain) ?? 1_000_000 + (Number.parseInt(keyed(key, [room, plain]), 16) % 9_000_000);
    known.set(plain, number);
    return `<${type}_${number}>`;
  };
}

/** File names are full of people's names that no detector can make out, so another party sees none of it. */
export function aliasedName(key: Uint8Array, party: string, documentId: string): string {
  return `${party}/document-${keyed(key, [documentId])}`;
}

function keyed(key: Uint8Array, parts: string[]): string {
  return bytesToHex(hmac(sha256, key, utf8ToBytes(JSON.stringify(parts)))).slice(0, 10);
}
