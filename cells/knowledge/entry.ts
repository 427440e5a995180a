import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import type { Reader } from "../workspace/library.ts";

/** Who wrote the text: a member, whoever wrote an uploaded document, or a model. */
export const provenances = ["person", "document", "model"] as const;
export type Provenance = (typeof provenances)[number];

export const statuses = ["candidate", "active", "stale", "expired", "rejected", "retired"] as const;
export type Status = (typeof statuses)[number];

export const knowledgeLimits = { chars: 4000, entries: 50_000, days: 3650 } as const;

/** `hash` is of the source as it was when the entry was added or last approved. `now` is as of the document's `revision`. */
export type Source = {
  documentId: string;
  passage: number | null;
  hash: string;
  revision: number;
  now: { hash: string; text: string };
};

export type Entry = {
  id: string;
  workspace: string;
  /** The author's, in a clean room. */
  party: string | null;
  author: string;
  label: string;
  provenance: Provenance;
  text: string;
  /** Keeps the hash in the log from confirming a guess at the text. */
  salt: string;
  /** What people have decided. `statusOf` adds what time and the source have done since. */
  decided: Exclude<Status, "stale" | "expired">;
  reviewer: string | null;
  reviewedAtMs: number | null;
  expiresAtMs: number | null;
  source: Source | null;
  createdAtMs: number;
  revision: number;
};

/** An entry for one reader, with the documents behind it. Its label is at least theirs, as they are now. */
export type Known = Entry & { documents: { id: string; name: string }[] };

export interface KnowledgePort {
  /** The entries that may enter a prompt by themselves and bear on this message, best first. */
  relevant(reader: Reader, message: string, limit: number): Promise<Known[]>;
}

/** A session's sources are documents and entries, which this tells apart. */
export const entryPrefix = "k-";

export const isEntryId = (id: string): boolean => id.startsWith(entryPrefix);

export const hashOfText = (text: string): string => bytesToHex(sha256(utf8ToBytes(text)));

export const sourceChanged = ({ source }: Entry): boolean => source !== null && source.hash !== source.now.hash;

export function statusOf(entry: Entry, nowMs: number): Status {
  if (entry.decided === "rejected" || entry.decided === "retired") return entry.decided;
  if (sourceChanged(entry)) return "stale";
  return (entry.expiresAtMs ?? Infinity) <= nowMs ? "expired" : entry.decided;
}

/** What an approval would make active: a copy follows its source, and someone's own words stay. */
export function offeredText({ provenance, source, text }: Entry): string {
  return provenance === "document" && source ? source.now.text : text;
}

/** What a review names, so that nobody approves a text or a source that they have not been shown. */
export function reviewHash(entry: Entry): string {
  return hashOfText(entry.salt + offeredText(entry) + (entry.source?.now.hash ?? ""));
}
