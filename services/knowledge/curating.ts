import { type Asker, accessOf, partyOf } from "../../cells/documents/access.ts";
import { noSuchDocument, sharingFor, withinCeiling } from "../../cells/documents/keeping.ts";
import {
  type Entry,
  entryPrefix,
  type Known,
  knowledgeLimits,
  reviewHash,
  type Source,
} from "../../cells/knowledge/entry.ts";
import { changedMeanwhile, forbidden, requireKeeper, reviewed, type Verdict } from "../../cells/knowledge/review.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { labelOfText, maskedFor } from "../../cells/workspace/masking.ts";
import { askerOf } from "../documents/asker.ts";
import { invalid } from "../gateway/json-body.ts";
import { sourceNow } from "../store/knowledge/following.ts";
import type { LoggedAction } from "../store/log.ts";
import { findEntry, type KnowledgeParts } from "./finding.ts";

export type Proposal = {
  /** Proposing under the same id again adds nothing. */
  id?: string | undefined;
  /** Without one, it is a copy of the source. */
  text?: string | undefined;
  by: "person" | "model";
  label?: string | undefined;
  source?: { document: string; passage?: number | undefined } | undefined;
  /** The documents and entries that the text may be derived from. */
  origins?: string[] | undefined;
  expiresAtMs?: number | undefined;
};

/** `key` is the id of the key that a change is logged under. */
export type Curator = { principal: Principal; key: string };

/** Everything starts as a candidate, whoever adds it. */
export async function propose(parts: KnowledgeParts, who: Principal, proposal: Proposal): Promise<Known> {
  const { cell, store } = parts;
  const asker = askerOf(cell, who, "assist");
  const copied = proposal.text === undefined;
  const { source, label: ofSource } = proposal.source ? await sourceOf(parts, asker, proposal.source, copied) : {};
  const text = proposal.text ?? source?.now.text;
  if (!text) throw invalid("Give a `text`, a `source` or both.");
  const { label } = sharingFor(asker, { label: proposal.label ?? (copied ? ofSource : undefined) }, undefined);
  const marked = labelOfText(cell, asker.workspace, text, label);
  const entry: Entry = {
    id: entryPrefix + (proposal.id ?? cell.newId()),
    workspace: who.workspace,
    party: partyOf(asker),
    author: who.user,
    label: withinCeiling(asker, marked, "By its markings or the values in it, the entry"),
    provenance: copied ? "document" : proposal.by,
    text,
    salt: cell.saltedDigest("").salt,
    decided: "candidate",
    reviewer: null,
    reviewedAtMs: null,
    expiresAtMs: checkedExpiry(proposal.expiresAtMs, cell.nowMs()) ?? null,
    source: source ?? null,
    createdAtMs: cell.nowMs(),
    revision: 1,
  };
  const outcome = await store.addEntry(entry, proposal.origins ?? [], who.id);
  if (outcome === "erased") throw forbidden("This user has been erased.");
  if (outcome === "added") return findEntry(parts, asker, entry.id);
  const full = `A workspace holds ${knowledgeLimits.entries} entries.`;
  throw new Fault(notice("too_large", full, { recovery: "Delete some that are retired or rejected." }));
}

async function sourceOf(
  { store }: KnowledgeParts,
  asker: Asker,
  { document, passage: wanted }: NonNullable<Proposal["source"]>,
  copied: boolean,
): Promise<{ source: Source; label: string }> {
  const [found] = await store.listDocuments(accessOf(asker), { name: document.normalize("NFC"), limit: 1 });
  if (!found) throw noSuchDocument();
  if (found.aliased) throw forbidden("Another party's document cannot be an entry's source.");
  const passage = wanted ?? null;
  const { hash, text, whole } = sourceNow(await store.piecesOfDocument(found.id), passage);
  if (text === "") throw invalid(`The document has ${found.passages} passages.`);
  if (copied && !whole)
    throw invalid(
      `An entry holds ${knowledgeLimits.chars} characters: name a passage of the document, or give a text.`,
    );
  const source = { documentId: found.id, passage, hash, revision: found.revision, now: { hash, text } };
  return { source, label: found.label };
}

function checkedExpiry(atMs: number | undefined, nowMs: number): number | undefined {
  if (atMs === undefined || (atMs > nowMs && atMs <= nowMs + knowledgeLimits.days * 86_400_000)) return atMs;
  throw invalid(`An expiry lies in the future, by at most ${knowledgeLimits.days} days.`);
}

export async function review(parts: KnowledgeParts, by: Curator, id: string, verdict: Verdict): Promise<Known> {
  const { cell } = parts;
  const asker = askerOf(cell, by.principal, "keep");
  checkedExpiry(verdict.expiresAtMs, cell.nowMs());
  const entry = reviewed(asker, await findEntry(parts, asker, id), verdict, cell.nowMs());
  if (verdict.approve && maskedFor(cell, by.principal, entry.text) !== entry.text)
    throw forbidden(
      "The text holds values that are masked for you, so someone who is cleared for them must approve it.",
    );
  if (verdict.approve) {
    const marked = labelOfText(cell, asker.workspace, entry.text, entry.label);
    entry.label = withinCeiling(asker, marked, "By its markings or the values in it, the entry");
  }
  return decide(parts, by, entry, verdict.approve ? "knowledge.approve" : "knowledge.reject");
}

export async function retire(parts: KnowledgeParts, by: Curator, id: string): Promise<Known> {
  const entry = await keptBy(parts, by, id);
  return entry.decided === "retired" ? entry : decide(parts, by, { ...entry, decided: "retired" }, "knowledge.retire");
}

export async function remove(parts: KnowledgeParts, by: Curator, id: string): Promise<void> {
  await parts.store.deleteEntry(id, leafOf("knowledge.delete", await keptBy(parts, by, id), by));
}

async function keptBy(parts: KnowledgeParts, { principal }: Curator, id: string): Promise<Known> {
  const asker = askerOf(parts.cell, principal, "keep");
  const entry = await findEntry(parts, asker, id);
  requireKeeper(asker, entry);
  return entry;
}

async function decide(
  parts: KnowledgeParts,
  by: Curator,
  { documents: _, ...entry }: Entry & Partial<Known>,
  action: LoggedAction["action"],
): Promise<Known> {
  if (!(await parts.store.decideEntry(entry, leafOf(action, entry, by), by.principal.id))) throw changedMeanwhile();
  return findEntry(parts, askerOf(parts.cell, by.principal, "keep"), entry.id);
}

function leafOf(action: LoggedAction["action"], entry: Entry, { key }: Curator): LoggedAction {
  return { action, name: `knowledge/${entry.id}`, sha256: reviewHash(entry), by: key };
}
