import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import type { Entry } from "./bundle.ts";
import { ProofError } from "./proof-error.ts";
import type { Statement } from "./statement.ts";

const sides = ["input", "output"] as const;

export type Disclosed = { input?: string; output?: string };

/** What the asker kept of a stateless turn: the request's body, and the answer's text or its parts as JSON. */
export type Kept = { input?: Uint8Array | undefined; output?: Uint8Array | undefined };

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** Returns the content that the receipt's digests confirm. */
export function checkDisclosure({ subject }: Statement, disclosure: Entry["disclosure"], kept: Kept = {}): Disclosed {
  const confirmed: Disclosed = {};
  for (const side of sides) {
    const { salt, text } = disclosure?.[side] ?? {};
    const given = kept[side] ?? (text === undefined ? undefined : utf8ToBytes(text));
    if (!given) continue;
    if (!salt)
      throw new ProofError(
        `The bundle holds no salt for the ${side}. Its asker can fetch one that does, with disclose=true.`,
      );
    const digest = subject.find(({ name }) => name === side)?.digest.sha256;
    // A salt of any other length could take in the start of the content, or give it up.
    const fits = (bytes: Uint8Array): boolean =>
      /^[0-9a-f]{32}$/.test(salt) && bytesToHex(sha256(concatBytes(utf8ToBytes(salt), bytes))) === digest;
    const plain = kept[side] && side === "output" ? [utf8.decode(given), utf8.decode(given).replace(/\r?\n$/, "")] : [];
    const found = [given, ...plain.map((each) => utf8ToBytes(JSON.stringify([{ type: "text", text: each }])))].find(
      fits,
    );
    if (!found)
      throw new ProofError(
        `The disclosed ${side} is not the one that the receipt commits to, or its salt was changed.`,
      );
    confirmed[side] = utf8.decode(found);
  }
  return confirmed;
}
