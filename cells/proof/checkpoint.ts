import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";

/** A C2SP tlog-checkpoint, carried in a C2SP signed note. */
export type Checkpoint = { origin: string; size: number; root: Uint8Array };

export type NoteKey = { name: string; id: Uint8Array; publicKey: Uint8Array };

export type NoteSigner = NoteKey & { sign(message: Uint8Array): Uint8Array };

const ed25519Type = Uint8Array.of(1);

export function originOf(cell: string): string {
  return `cloister/${cell}`;
}

export function noteKey(name: string, publicKey: Uint8Array): NoteKey {
  return { name, publicKey, id: sha256(concatBytes(utf8ToBytes(`${name}\n`), ed25519Type, publicKey)).slice(0, 4) };
}

/** The "verifier key" text form: name, key id and key. */
export function formatNoteKey({ name, id, publicKey }: NoteKey): string {
  return `${name}+${bytesToHex(id)}+${base64.encode(concatBytes(ed25519Type, publicKey))}`;
}

export function signCheckpoint({ origin, size, root }: Checkpoint, signer: NoteSigner): string {
  const text = `${origin}\n${size}\n${base64.encode(root)}\n`;
  return `${text}\n— ${signer.name} ${base64.encode(concatBytes(signer.id, signer.sign(utf8ToBytes(text))))}\n`;
}
