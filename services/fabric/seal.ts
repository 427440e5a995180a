// A link's cryptography: Noise_IK_25519_ChaChaPoly_BLAKE2b between two certified keys.
import Noise from "noise-handshake";
import Cipher from "noise-handshake/cipher.js";
import type { Identity } from "./authority.ts";

export const packetKinds = { hello: 1, welcome: 2, frame: 3, reset: 4 } as const;

export type Packet = { kind: number; link: string; nonce: number; body: Buffer };

const headerBytes = 17;

/** The library's nonce has 32 bits. */
const maxNonce = 2 ** 31;

export function packetOf(kind: number, link: string, body: Uint8Array = Buffer.alloc(0), nonce = 0): Buffer {
  const packet = Buffer.allocUnsafe(headerBytes + body.length);
  packet[0] = kind;
  packet.write(link, 1, "hex");
  packet.writeUInt32BE(nonce, 13);
  packet.set(body, headerBytes);
  return packet;
}

export function readPacket(data: Uint8Array): Packet | undefined {
  if (data.length < headerBytes) return undefined;
  const packet = Buffer.from(data.buffer, data.byteOffset, data.length);
  const link = packet.toString("hex", 1, 13);
  return { kind: packet[0] as number, link, nonce: packet.readUInt32BE(13), body: packet.subarray(headerBytes) };
}

/** `responder` is a process, so that a recorded handshake means nothing to any other, or after a restart. */
export function handshake(
  { certificate, sealSecret }: Identity,
  link: string,
  responder: string,
  theirKey?: string,
): Noise {
  const keys = { publicKey: Buffer.from(certificate.sealKey, "base64url"), secretKey: sealSecret };
  const noise = new Noise("IK", theirKey !== undefined, keys);
  noise.initialise(
    Buffer.from(`cloister link 1 ${link} ${responder}`),
    theirKey ? Buffer.from(theirKey, "base64url") : undefined,
  );
  return noise;
}

/** Both directions of a link whose handshake is complete. */
export class Seal {
  readonly #link: string;
  readonly #sending: Cipher;
  readonly #receiving: Cipher;
  #expected = 0;

  constructor(link: string, { tx, rx }: Noise) {
    this.#link = link;
    this.#sending = new Cipher(tx);
    this.#receiving = new Cipher(rx);
  }

  get worn(): boolean {
    return this.#sending.nonce > maxNonce;
  }

  seal(plain: Uint8Array): Buffer {
    const { nonce } = this.#sending;
    return packetOf(packetKinds.frame, this.#link, this.#sending.encrypt(plain), nonce);
  }

  /** `gap` means that it is authentic, and that one before it never came. */
  open({ nonce, body }: Packet): Buffer | "replayed" | "forged" | "gap" {
    if (nonce < this.#expected) return "replayed";
    try {
      this.#receiving.setNonce(nonce);
      const plain = this.#receiving.decrypt(body);
      return nonce === this.#expected++ ? plain : "gap";
    } catch {
      return "forged";
    }
  }
}
