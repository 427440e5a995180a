import { equalBytes } from "@noble/curves/utils.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { type Checkpoint, formatNoteKey, type NoteKey, noteKey } from "./checkpoint.ts";
import { verifierFor } from "./envelopes.ts";
import { decodeBase64, ProofError } from "./proof-error.ts";

export function parseNoteKey(text: string): NoteKey {
  const [, name = "", encoded = ""] = /^([^+\s]+)\+[0-9a-f]{8}\+(\S+)$/.exec(text) ?? [];
  const key = noteKey(name, decodeBase64(encoded, "a trusted key", 33).slice(1));
  if (formatNoteKey(key) !== text) throw new ProofError("A trusted key does not match its own id.");
  return key;
}

export type SignatureLine = { name: string; id: Uint8Array; signature: Uint8Array };

/** `body` is what the lines sign. Nothing of it has been checked. */
export type Note = Checkpoint & { body: string; lines: SignatureLine[] };

export function readNote(text: string): Note {
  const parts = /^((\S+)\n(0|[1-9]\d{0,14})\n(\S+)\n)\n((?:— [^+\s]+ \S+\n){1,100})$/.exec(text);
  if (!parts) throw new ProofError("The checkpoint is not a signed note.");
  const [, body = "", origin = "", size = "", root = "", signatures = ""] = parts;
  const lines = signatures
    .trimEnd()
    .split("\n")
    .map((line) => {
      const [, name = "", encoded = ""] = line.split(" ");
      const bytes = decodeBase64(encoded, "a checkpoint's signature");
      return { name, id: bytes.slice(0, 4), signature: bytes.slice(4) };
    });
  return { origin, size: Number(size), root: decodeBase64(root, "the checkpoint's root", 32), body, lines };
}

/** The trusted key of the note's own origin that signed it. */
export function signerOf<Key extends NoteKey>({ origin, body, lines }: Note, trusted: Key[]): Key {
  for (const { name, id, signature } of lines) {
    const key = trusted.find((each) => each.name === origin && each.name === name && equalBytes(each.id, id));
    if (!key) continue;
    if (verifierFor(key.publicKey)(utf8ToBytes(body), signature)) return key;
    throw new ProofError("The checkpoint's signature is wrong.");
  }
  throw new ProofError("The checkpoint is not signed by a trusted key.");
}
