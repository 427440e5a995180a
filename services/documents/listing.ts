import { z } from "zod";
import { writtenReaders } from "../../cells/documents/keeping.ts";
import { formats } from "../../cells/documents/limits.ts";
import type { Workspace } from "../../cells/policy/policy.ts";
import type { Listed } from "../store/documents/reading.ts";

export const listingSchema = z.object({
  id: z.string(),
  name: z.string(),
  label: z.string(),
  format: z.enum(formats),
  passages: z.int(),
  updatedAt: z.iso.datetime(),
  party: z.string().optional().describe("In a clean room, whose it is."),
  aliased: z.boolean().describe("It is another party's. Then the fields below are absent."),
  uploader: z.string().optional(),
  readers: z.array(z.string()).optional().describe("`*` is every member."),
  bytes: z.int().optional(),
});

export type Listing = z.output<typeof listingSchema>;

export function listingOf(workspace: Workspace, document: Omit<Listed, "first">): Listing {
  const { id, name, label, format, passages, aliased, party, uploader, readers, bytes } = document;
  const updatedAt = new Date(document.updatedAtMs).toISOString();
  const own = aliased ? {} : { uploader, readers: writtenReaders(workspace, readers), bytes };
  return { id, name, label, format, passages, updatedAt, ...(party && { party }), aliased, ...own };
}
