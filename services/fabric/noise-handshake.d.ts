declare module "noise-handshake" {
  export default class Noise {
    constructor(pattern: "IK", initiator: boolean, keys: { publicKey: Uint8Array; secretKey: Uint8Array });
    initialise(prologue: Uint8Array, remoteStatic?: Uint8Array): void;
    send(payload?: Uint8Array): Buffer;
    /** Throws unless the message is authentic. It overwrites part of what it is given. */
    recv(message: Uint8Array): Buffer;
    rs: Uint8Array;
    tx: Uint8Array;
    rx: Uint8Array;
  }
}

declare module "noise-handshake/cipher.js" {
  export default class Cipher {
    constructor(key: Uint8Array);
    nonce: number;
    setNonce(nonce: number): void;
    encrypt(plaintext: Uint8Array): Buffer;
    decrypt(ciphertext: Uint8Array): Buffer;
  }
}
