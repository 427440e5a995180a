import {
  type Change,
  changeLimits,
  hashed,
  type Proposal,
  type Revision,
  textOf,
  type Verdict,
} from "../../cells/changes/change.ts";
import type { Known } from "../../cells/changes/grounding.ts";
import { reviewedOf } from "../../cells/changes/patch.ts";
import { admits } from "../../cells/changes/review.ts";
import { type Asker, partyOf } from "../../cells/documents/access.ts";
import { clears, higher } from "../../cells/policy/labels.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import { knownLabel } from "../../cells/turn/site.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { labelOfText } from "../../cells/workspace/masking.ts";
import { askerOf } from "../documents/asker.ts";
import type { Saved } from "../store/changes/change-store.ts";
import { type ChangeParts, changeFor, shown, unmasked } from "./reading.ts";

/** Where a revision comes from. `label` and `sources` are those of all that its writer had read. */
export type Origin = {
  /** Of this write. Repeating it changes nothing. A new change takes it as its id. */
  id?: string | undefined;
  via: Revision["via"];
  label?: string | undefined;
  sources?: string[];
  known?: Known | undefined;
  reviewers?: string[] | undefined;
};

export async function proposeChange(
  parts: ChangeParts,
  who: Principal,
  proposal: Proposal,
  origin: Origin,
): Promise<Change> {
  const id = origin.id ?? parts.cell.newId();
  const asker = askerOf(parts.cell, who, "assist");
  const empty: Change = {
    ...{ id, workspace: who.workspace, principal: who.id, author: who.user, party: partyOf(asker), reviewers: [] },
    ...{ label: asker.workspace.floor, sources: [], title: "", hash: "", revisions: 0, decisions: [] },
    ...{ updatedAtMs: 0, version: 0 },
  };
  await addRevision(parts, asker, empty, proposal, origin);
  return changeFor(parts, who, id);
}

/** Voids every decision so far. */
export async function reviseChange(
  parts: ChangeParts,
  who: Principal,
  id: string,
  proposal: Proposal,
  origin: Origin,
): Promise<Change> {
  for (let saved = false; !saved; ) {
    const change = await changeFor(parts, who, id);
    if (change.principal !== who.id)
      throw new Fault(notice("forbidden", "Only its author revises a change.", { recovery: "Comment on it." }));
    if (origin.id && origin.id === change.lastWrite) return change;
    if (change.revisions >= changeLimits.revisions) {
      const recovery = "Propose a new change.";
      throw new Fault(notice("too_large", `A change may have ${changeLimits.revisions} revisions.`, { recovery }));
    }
    saved = await addRevision(parts, askerOf(parts.cell, who, "assist"), change, proposal, origin);
  }
  return changeFor(parts, who, id);
}

async function addRevision(
  { cell, store }: ChangeParts,
  asker: Asker,
  before: Change,
  proposal: Proposal,
  { id: lastWrite, via, label = before.label, sources = [], reviewers, known }: Origin,
): Promise<boolean> {
  const reviewed = reviewedOf(proposal, known);
  const [number, createdAtMs] = [before.revisions + 1, cell.nowMs()];
  const revision = hashed({ ...reviewed, change: before.id, number, via, createdAtMs, salt: cell.newId() });
  const declared = higher(asker.policy.labels, before.label, knownLabel(asker.policy, label));
  const change: Change = {
    ...before,
    lastWrite,
    ...{ title: revision.title, hash: revision.hash, revisions: number, updatedAtMs: createdAtMs },
    reviewers: reviewers ? knownReviewers(asker, reviewers) : before.reviewers,
    label: clearedLabel(cell, asker, textOf(reviewed), declared),
    sources: [...new Set([...before.sources, ...sources])],
  };
  return isSaved(await store.addRevision(change, revision));
}

/** For a person's own call. No tool may lead here. */
export async function decideChange(
  parts: ChangeParts,
  { principal: who, key }: { principal: Principal; key: string },
  id: string,
  given: Verdict,
): Promise<Change> {
  const { cell, store } = parts;
  for (;;) {
    const [change, asker] = [await changeFor(parts, who, id), askerOf(cell, who, "keep")];
    if (!admits(change, given, asker)) return change;
    const { verdict, comment = null } = given;
    if (verdict === "approve_for_testing" || verdict === "release") unmasked(await shown(parts, who, change));
    const label = clearedLabel(cell, asker, comment ?? "", change.label);
    const decision = { verdict, hash: change.hash, by: who.user, comment, label, atMs: cell.nowMs() };
    if (isSaved(await store.addVerdict(change, decision, { principal: who.id, key }))) return changeFor(parts, who, id);
  }
}

/** An author can delete their own even when they may no longer read it. The log keeps its leaves. */
export async function removeChange(parts: ChangeParts, who: Principal, id: string): Promise<void> {
  const { member } = askerOf(parts.cell, who, "keep");
  if (id.includes("\0") || (await parts.store.findChange(id))?.principal !== who.id) {
    await changeFor(parts, who, id);
    if (member.role !== "owner") throw new Fault(notice("forbidden", "Only its author or an owner deletes a change."));
  }
  await parts.store.deleteChange(id);
}

function knownReviewers({ workspace: { members, groups } }: Asker, names: string[]): string[] {
  const unknown = names.find((name) => !members.has(name) && !groups.has(name));
  if (unknown === undefined) return [...new Set(names)];
  const message = `${JSON.stringify(unknown)} is neither a member nor a group of this workspace.`;
  throw new Fault(notice("invalid_request", message, { param: "reviewers" }));
}

function clearedLabel(cell: Cell, { policy, workspace, ceiling }: Asker, text: string, atLeast: string): string {
  const label = labelOfText(cell, workspace, text, higher(policy.labels, workspace.floor, atLeast));
  if (clears(policy.labels, ceiling, label)) return label;
  const message = `This is ${label}, and the asker or this cell is cleared up to ${ceiling}.`;
  throw new Fault(notice("classification_refused", message));
}

function isSaved(saved: Saved): boolean {
  if (saved === "erased")
    throw new Fault(notice("forbidden", "The asker, or a document that this drew on, is erased."));
  if (saved !== "full") return saved === "saved";
  const recovery = "Delete one first.";
  throw new Fault(
    notice("too_large", `A user may have ${changeLimits.perAuthor} changes in a workspace.`, { recovery }),
  );
}
