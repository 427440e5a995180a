import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { z } from "zod";
import { idSchema } from "../policy/words.ts";
import { envelopeText } from "../proof/bundle.ts";

export const journalType = "urn:cloister:journal:v1";

/** What the first link follows. */
export const noHash = "0".repeat(64);

const hash = z.string().regex(/^[0-9a-f]{64}$/);
const count = z.int().min(0);
const time = count.max(8e15);

/** What the chain holds of a step. `digest` is of its words, which hold a random salt. */
const linkSchema = z.strictObject({
  seq: count,
  atMs: time,
  kind: z.string().max(32),
  digest: hash,
  previous: hash,
});

export const entrySchema = linkSchema.extend({ signature: z.base64(), words: z.string().optional() });

/** A journal's length and last hash, at a time. */
export const journalHeadSchema = z.object({ cell: idSchema, size: count, hash, atMs: time });

/** `worded` counts the entries that come with their words, so that nobody else can pass one off as erased. */
export const sealSchema = journalHeadSchema.extend({ from: count, worded: count });

export const journalSchema = z.strictObject({
  type: z.literal(journalType),
  cell: idSchema,
  certificates: z.array(envelopeText).max(1000),
  successors: z.array(envelopeText).max(1000),
  seal: envelopeText,
  entries: z.array(entrySchema),
});

export type Link = z.output<typeof linkSchema>;
export type Entry = z.output<typeof entrySchema>;
export type JournalHead = z.output<typeof journalHeadSchema>;
export type JournalFile = z.input<typeof journalSchema>;

export function digestOfText(text: string): string {
  return bytesToHex(sha256(utf8ToBytes(text)));
}

/** What is signed. */
export function textOfLink({ seq, atMs, kind, digest, previous }: Link): string {
  return JSON.stringify({ seq, atMs, kind, digest, previous });
}

/** It covers the signature, so the last entry's hash vouches for every byte of every link. */
export function hashOf(entry: Entry | undefined): string {
  return entry ? digestOfText(`${textOfLink(entry)}${entry.signature}`) : noHash;
}
