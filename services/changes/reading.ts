import { z } from "zod";
import {
  type Change,
  changeDecisionSchema,
  changeStatuses,
  type Revision,
  revisionSchema,
  withTexts,
} from "../../cells/changes/change.ts";
import { maySee, statusOf } from "../../cells/changes/review.ts";
import { clears } from "../../cells/policy/labels.ts";
import { canonical } from "../../cells/tools/arguments.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { maskedFor } from "../../cells/workspace/masking.ts";
import { askerOf } from "../documents/asker.ts";
import { unreadableOf } from "../sessions/access.ts";

export type ChangeParts = Parameters<typeof unreadableOf>[0];

export const listedChangeSchema = z.object({
  id: z.string(),
  title: z.string(),
  status: z.enum(changeStatuses).describe("Of the latest revision."),
  hash: z.string().describe("Of the latest revision."),
  revisions: z.int(),
  author: z.string(),
  reviewers: z.array(z.string()),
  label: z.string(),
  updatedAtMs: z.int(),
});

export const shownChangeSchema = listedChangeSchema.extend({
  revision: revisionSchema,
  masked: z.boolean().describe("Values are hidden from this reader, who can then neither approve nor export it."),
  decisions: z.array(changeDecisionSchema.extend({ current: z.boolean().describe("False once a revision voids it.") })),
});

export const changeQuerySchema = z.strictObject({
  status: z.enum(changeStatuses).optional(),
  after: z
    .string()
    .regex(/^[\w.-]{1,200}$/)
    .optional()
    .describe("The `next` of the page before."),
  limit: z.coerce.number().int().min(1).max(200).default(50),
});

export type ListedChange = z.output<typeof listedChangeSchema>;
export type ShownChange = z.output<typeof shownChangeSchema>;

const readAtOnce = 200;

/** Those that this person may see now. `next` is null on the last page. */
export async function changesFor(
  parts: ChangeParts,
  who: Principal,
  { status, after, limit }: z.output<typeof changeQuerySchema>,
): Promise<{ changes: Change[]; next: string | null }> {
  const found: Change[] = [];
  for (let [before, more] = [after, true]; more && found.length <= limit; ) {
    const page = await parts.store.listChanges(who.workspace, before, readAtOnce);
    const wanted = page.filter((change) => !status || statusOf(change) === status);
    found.push(...(await visibleAmong(parts, who, wanted)));
    [before, more] = [page.at(-1)?.id, page.length === readAtOnce];
  }
  const changes = found.slice(0, limit);
  return { changes, next: found.length > limit ? (changes.at(-1) as Change).id : null };
}

/** One that this person may not see does not exist. */
export async function changeFor(parts: ChangeParts, who: Principal, id: string): Promise<Change> {
  const stored = id.includes("\0") ? undefined : await parts.store.findChange(id);
  const [change] = await visibleAmong(parts, who, stored ? [stored] : []);
  if (change) return change;
  throw notFound("This user has no change of that id.");
}

async function visibleAmong(parts: ChangeParts, who: Principal, changes: Change[]): Promise<Change[]> {
  const asker = askerOf(parts.cell, who, "keep");
  const allowed = changes.filter((change) => maySee(change, asker));
  const unreadable = await unreadableOf(parts, who, [...new Set(allowed.flatMap(({ sources }) => sources))]);
  return allowed.filter(({ sources }) => !sources.some((id) => unreadable.has(id)));
}

export function listed({ cell }: ChangeParts, who: Principal, change: Change): ListedChange {
  const { id, hash, revisions, author, reviewers, label, updatedAtMs } = change;
  const title = change.principal === who.id ? change.title : maskedFor(cell, who, change.title);
  return { id, title, status: statusOf(change), hash, revisions, author, reviewers, label, updatedAtMs };
}

export async function shown(
  parts: ChangeParts,
  who: Principal,
  change: Change,
  number = change.revisions,
): Promise<ShownChange> {
  const { cell, store } = parts;
  const { policy, ceiling } = askerOf(cell, who, "keep");
  // A later one may have a label that `change` does not show yet.
  const stored = number <= change.revisions ? await store.findRevision(change.id, number) : undefined;
  if (!stored) throw notFound(`This change has no revision ${number}.`);
  const mask = (text: string): string => maskedFor(cell, who, text);
  const revision = change.principal === who.id ? stored : withTexts(stored, mask);
  const decisions = change.decisions.map(({ comment, ...rest }) => ({
    ...rest,
    comment: comment && clears(policy.labels, ceiling, rest.label) ? mask(comment) : null,
    current: rest.hash === change.hash,
  }));
  return { ...listed(parts, who, change), revision, masked: canonical(revision) !== canonical(stored), decisions };
}

/** The revision exactly as it was hashed. */
export function unmasked({ revision, masked }: ShownChange): Revision {
  if (!masked) return revision;
  const recovery = "Ask someone with a higher clearance.";
  throw new Fault(notice("forbidden", "This revision holds values that this user may not see.", { recovery }));
}

function notFound(message: string): Fault {
  return new Fault(notice("not_found", message, { recovery: "GET /v1/changes lists them." }));
}
