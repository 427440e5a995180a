import { z } from "zod";
import type { VerificationBundle } from "../../cells/proof/bundle.ts";
import { type Receipt, receiptSchema } from "../../cells/proof/receipt.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import type { Store } from "../store/store.ts";

const { outcome, usage } = receiptSchema.shape.predicate.shape;

export const receiptsQuerySchema = z.strictObject({
  outcome: outcome.optional(),
  before: z.coerce.number().int().min(0).optional().describe("The `next` of the page before."),
  limit: z.coerce.number().int().min(1).max(200).default(20),
});

const listing = z.object({
  id: z.string(),
  at: z.iso.datetime(),
  outcome,
  notice: z.string().nullable(),
  model: z.string().nullable(),
  label: z.string().nullable(),
  session: z.string().nullable(),
  usage,
});

export const receiptListSchema = z.object({ receipts: z.array(listing), next: z.int().nullable() });

/** Those that this cell keeps, the newest first. */
export async function receiptsOf(
  store: Store,
  { workspace, user }: Principal,
  { outcome: kind, before, limit }: z.output<typeof receiptsQuerySchema>,
): Promise<z.output<typeof receiptListSchema>> {
  const leaves = await store.listLeaves({ workspace, user, kind, before, limit: limit + 1 });
  const receipts = leaves.slice(0, limit).map(({ id, model, statement }) => {
    const { startedAtMs, outcome, notice, labelSources, session, usage } = (JSON.parse(statement) as Receipt).predicate;
    const [at, label] = [new Date(startedAtMs).toISOString(), labelSources.at(-1)?.label ?? null];
    return { id, at, outcome, notice, model, label, session: session?.id ?? null, usage };
  });
  return { receipts, next: leaves.length > limit ? (leaves[limit - 1]?.position ?? null) : null };
}

/** Another user's receipt is one that does not exist. */
export async function receiptOf(store: Store, principal: Principal, id: string): Promise<VerificationBundle> {
  const found = await store.findLeaf(id);
  if (found?.principal === principal.id) return found.bundle;
  const recovery = "Use a key of the user who asked. A receipt exists once its turn has ended.";
  throw new Fault(notice("not_found", "This user has no receipt of that id.", { recovery }));
}
