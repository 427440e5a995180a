import { setTimeout as sleep } from "node:timers/promises";
import { create } from "@bufbuild/protobuf";
import { z } from "zod";
import { type Receipt, ReceiptSchema } from "../../../proto/cloister/admin/v1/admin_pb.ts";
import { validate } from "../../gateway/json-body.ts";
import type { LeafListing } from "../../store/leaves.ts";
import { type Answer, type Call, limitField, nameField, type Request, refusal } from "../method.ts";

const pollMs = 200;
const pageSize = 200;

const whole = z.coerce.number().int().min(-1).optional();

const followSchema = z.object({
  where: z
    .object({ workspace: nameField, user: nameField, model: nameField, kind: nameField, fromMs: whole, toMs: whole })
    .optional(),
  after: whole,
});

const pageSchema = followSchema.extend({ before: whole, limit: limitField });

export async function listReceipts(request: Request<"listReceipts">, call: Call): Promise<Answer<"listReceipts">> {
  const { where, limit, ...positions } = validate(pageSchema, request);
  const leaves = await call.store.listLeaves({ ...where, ...positions, limit: limit + 1 });
  return { receipts: leaves.slice(0, limit).map(receiptOf), more: leaves.length > limit };
}

/** It reads a page only when the one before has been taken, so a slow reader falls behind and loses nothing. */
export async function* streamReceipts(
  request: Request<"streamReceipts">,
  { store, signal }: Call,
): AsyncGenerator<Answer<"streamReceipts">> {
  const newest = async (): Promise<number> => (await store.listLeaves({ limit: 1 }))[0]?.position ?? -1;
  const asked = validate(followSchema, request);
  for (let after = asked.after ?? (await newest()); ; ) {
    // Knowing the end, it can pass over what the filter leaves out once and for all.
    const end = await newest();
    const leaves =
      end > after ? await store.listLeaves({ ...asked.where, after, before: end + 1, limit: pageSize }) : [];
    for (const leaf of leaves) yield { receipt: receiptOf(leaf) };
    const lastOfFullPage = leaves[pageSize - 1];
    after = lastOfFullPage?.position ?? Math.max(after, end);
    if (!lastOfFullPage) await sleep(pollMs, undefined, { signal });
  }
}

export async function getReceipt({ id }: Request<"getReceipt">, { store }: Call): Promise<Answer<"getReceipt">> {
  const found = /^[\w.-]{1,128}$/.test(id) && (await store.findLeaf(id));
  if (!found)
    throw refusal("not_found", "There is no receipt of that id.", "A receipt exists once its turn has ended.");
  return { bundle: JSON.stringify(found.bundle) };
}

function receiptOf({ position, atMs, workspace, user, model, ...leaf }: LeafListing): Receipt {
  const names = { workspace: workspace ?? "", user: user ?? "", model: model ?? "" };
  return create(ReceiptSchema, { ...leaf, ...names, position: BigInt(position), atMs: BigInt(atMs) });
}
