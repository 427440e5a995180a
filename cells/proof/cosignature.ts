// A witness's line in a checkpoint, as C2SP tlog-cosignature defines it.
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";
import type { Sign } from "../fabric/signed.ts";
import { verifierFor } from "./envelopes.ts";
import type { SignatureLine } from "./note.ts";
import { ProofError } from "./proof-error.ts";

/** `publicKey` is the signing key in the witness's certificate. */
export type Witness = { cell: string; publicKey: Uint8Array };

const cosignatureType = Uint8Array.of(4);

export function witnessName(cell: string): string {
  return `cloister-witness/${cell}`;
}

export function witnessKeyId({ cell, publicKey }: Witness): Uint8Array {
  return sha256(concatBytes(utf8ToBytes(`${witnessName(cell)}\n`), cosignatureType, publicKey)).slice(0, 4);
}

const messageOf = (body: string, seconds: bigint): Uint8Array =>
  utf8ToBytes(`cosignature/v1\ntime ${seconds}\n${body}`);

/** `body` is the checkpoint up to its blank line. The result ends with a line break. */
export function cosign(body: string, witness: Witness, sign: Sign, nowMs: number): string {
  const [seconds, time] = [BigInt(Math.floor(nowMs / 1000)), new Uint8Array(8)];
  new DataView(time.buffer).setBigUint64(0, seconds);
  return `— ${witnessName(witness.cell)} ${base64.encode(concatBytes(witnessKeyId(witness), time, sign(messageOf(body, seconds))))}\n`;
}

/** Returns when it was made. The line has this witness's name and key id. */
export function checkCosignature(body: string, { signature }: SignatureLine, { cell, publicKey }: Witness): number {
  const seconds = signature.length === 72 ? new DataView(signature.buffer, signature.byteOffset).getBigUint64(0) : 0n;
  if (seconds === 0n || seconds > 2n ** 40n || !verifierFor(publicKey)(messageOf(body, seconds), signature.slice(8)))
    throw new ProofError(`The cosignature of ${cell} on the checkpoint is wrong.`);
  return Number(seconds) * 1000;
}
