import { z } from "zod";
import { type Known, provenances, reviewHash, sourceChanged, statuses, statusOf } from "../../cells/knowledge/entry.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Who } from "../../cells/turn/site.ts";
import { interceptFor, maskedFor } from "../../cells/workspace/masking.ts";

export const entrySchema = z.object({
  id: z.string(),
  status: z.enum(statuses),
  provenance: z.enum(provenances),
  label: z.string(),
  text: z.string(),
  hash: z.string().describe("What a review names. It covers the text and the source as they are now."),
  author: z.string(),
  reviewer: z.string().nullable(),
  createdAt: z.iso.datetime(),
  reviewedAt: z.iso.datetime().nullable(),
  expiresAt: z.iso.datetime().nullable(),
  source: z
    .object({
      document: z.string(),
      passage: z.int().nullable(),
      hash: z.string().nullable().describe("Of the source when the entry was added or last approved."),
      refreshed: z.string().nullable().describe("Its text now, if that has changed. Empty if the passage is gone."),
    })
    .nullable(),
  documents: z.array(z.string()).describe("Only someone who may read all of these reads the entry."),
});

export type ShownEntry = z.output<typeof entrySchema>;

const timeOf = (atMs: number | null): string | null => (atMs === null ? null : new Date(atMs).toISOString());

export function shownEntry(cell: Cell, who: Who, entry: Known): ShownEntry {
  const { id, provenance, label, author, reviewer, source, documents } = entry;
  const [text, now] = [maskedFor(cell, who, entry.text), maskedFor(cell, who, source?.now.text ?? "")];
  // An unsalted hash would confirm a guess at a masked value, also at one that the source no longer has.
  const mayHide = interceptFor(cell, cell.policy(), who, () => []) !== undefined;
  return {
    ...{
      id,
      status: statusOf(entry, cell.nowMs()),
      provenance,
      label,
      text,
      hash: reviewHash(entry),
      author,
      reviewer,
    },
    createdAt: new Date(entry.createdAtMs).toISOString(),
    reviewedAt: timeOf(entry.reviewedAtMs),
    expiresAt: timeOf(entry.expiresAtMs),
    source: source && {
      document: documents.find((each) => each.id === source.documentId)?.name ?? "",
      passage: source.passage,
      hash: mayHide ? null : source.hash,
      refreshed: sourceChanged(entry) ? now : null,
    },
    documents: documents.map(({ name }) => name),
  };
}
