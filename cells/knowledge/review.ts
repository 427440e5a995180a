import type { Asker } from "../documents/access.ts";
import { Fault, notice } from "../turn/notice.ts";
import { type Entry, offeredText, reviewHash } from "./entry.ts";

export type Verdict = { approve: boolean; hash: string; expiresAtMs?: number | undefined };

const dayMs = 86_400_000;

function isReviewer({ workspace, member, user }: Asker): boolean {
  const { reviewers } = workspace.assistant.knowledge;
  return reviewers ? [user, ...member.groups].some((name) => reviewers.includes(name)) : member.role === "owner";
}

/** The entry after this person's verdict. Approving an active or expired one renews it. */
export function reviewed(asker: Asker, entry: Entry, verdict: Verdict, nowMs: number): Entry {
  const { secondPerson, days } = asker.workspace.assistant.knowledge;
  if (!isReviewer(asker))
    throw forbidden("Only the workspace's reviewers of knowledge, by default its owners, review.");
  if (entry.decided === "retired" || entry.decided === "rejected")
    throw new Fault(notice("invalid_request", `The entry is ${entry.decided}.`, { recovery: "Add a new one." }));
  if (verdict.hash !== reviewHash(entry)) throw changedMeanwhile();
  const seen = { ...entry, reviewer: asker.user, reviewedAtMs: nowMs };
  if (!verdict.approve) return { ...seen, decided: "rejected" };
  if (secondPerson && entry.author === asker.user) throw forbidden("Here nobody approves an entry of their own.");
  if (entry.source?.now.text === "")
    throw new Fault(notice("invalid_request", "The passage that it rests on is gone.", { recovery: "Retire it." }));
  const wished = entry.decided === "candidate" && (entry.expiresAtMs ?? 0) > nowMs ? entry.expiresAtMs : null;
  return {
    ...seen,
    decided: "active",
    text: offeredText(entry),
    source: entry.source && { ...entry.source, hash: entry.source.now.hash },
    expiresAtMs: verdict.expiresAtMs ?? Math.min(wished ?? Infinity, nowMs + days * dayMs),
  };
}

export function requireKeeper(asker: Asker, { author }: Entry): void {
  if (author !== asker.user && !isReviewer(asker))
    throw forbidden("Only its author or a reviewer may take an entry out.");
}

export function changedMeanwhile(): Fault {
  const recovery = "Read the entry again, and send the `hash` that it has now.";
  return new Fault(notice("stale_delta", "The entry or its source is not as it was when it was read.", { recovery }));
}

export const forbidden = (message: string): Fault => new Fault(notice("forbidden", message));
