import { ed25519 } from "@noble/curves/ed25519.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";
import { decodeBase64, ProofError } from "./proof-error.ts";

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

export function parseNoteKey(text: string): NoteKey {
  const [, name = "", encoded = ""] = /^([^+\s]+)\+[0-9a-f]{8}\+(\S+)$/.exec(text) ?? [];
  const key = noteKey(name, decodeBase64(encoded, "a trusted key", 33).slice(1));
  if (formatNoteKey(key) !== text) throw new ProofError("A trusted key does not match its own id.");
  return key;
}

export function signCheckpoint({ origin, size, root }: Checkpoint, signer: NoteSigner): string {
  const text = `${origin}\n${size}\n${base64.encode(root)}\n`;
  return `${text}\n— ${signer.name} ${base64.encode(concatBytes(signer.id, signer.sign(utf8ToBytes(text))))}\n`;
}

/** Returns the checkpoint only if a trusted key of its own origin signed it. */
export function openCheckpoint(note: string, trusted: NoteKey[]): Checkpoint {
  const parts = /^((\S+)\n(0|[1-9]\d{0,14})\n(\S+)\n)\n((?:— [^+\s]+ \S+\n){1,100})$/.exec(note);
  if (!parts) throw new ProofError("The checkpoint is not a signed note.");
  const [, text = "", origin = "", size = "", root = "", signatures = ""] = parts;
  for (const line of signatures.trimEnd().split("\n")) {
    const [, name, encoded = ""] = line.split(" ");
    const signature = decodeBase64(encoded, "a checkpoint's signature");
    const id = bytesToHex(signature.slice(0, 4));
    const key = trusted.find((each) => each.name === origin && each.name === name && bytesToHex(each.id) === id);
    if (!key) continue;
    if (
      signature.length !== 68 ||
      !ed25519.verify(signature.slice(4), utf8ToBytes(text), key.publicKey, { zip215: false })
    ) {
      throw new ProofError("The checkpoint's signature is wrong.");
    }
    return { origin, size: Number(size), root: decodeBase64(root, "the checkpoint's root", 32) };
  }
  throw new ProofError("The checkpoint is not signed by a trusted key.");
}
