// Who may see a change, and what each may decide.
import { type Asker, partyOf } from "../documents/access.ts";
import { clears } from "../policy/labels.ts";
import { Fault, notice } from "../turn/notice.ts";
import { type Change, type ChangeStatus, changeLimits, type Verdict } from "./change.ts";

export function statusOf({ decisions, hash }: Pick<Change, "decisions" | "hash">): ChangeStatus {
  const given = new Set(decisions.filter((each) => each.hash === hash).map(({ verdict }) => verdict));
  if (given.has("reject")) return "rejected";
  if (given.has("release")) return "released";
  return given.has("approve_for_testing") ? "approved_for_testing" : "proposed";
}

/** The reader must also be able to read each of its sources. */
export function maySee(change: Change, asker: Asker): boolean {
  const involved = change.author === asker.user || (change.party === partyOf(asker) && isReviewer(change, asker));
  return (
    change.workspace === asker.workspace.id && involved && clears(asker.policy.labels, asker.ceiling, change.label)
  );
}

/** Authors choose the reviewers, so they cannot count as one. */
function isReviewer({ reviewers, author }: Change, { user, member }: Asker): boolean {
  const named = reviewers.some((name) => name === user || member.groups.includes(name));
  return member.role === "owner" || (named && user !== author);
}

/** Throws unless this person may give this verdict now. False if they have given it already. */
export function admits(change: Change, { verdict, hash, comment }: Verdict, asker: Asker): boolean {
  if (verdict === "release" && asker.member.role !== "owner")
    throw new Fault(notice("forbidden", "Only an owner of the workspace releases a change.", askAnOwner));
  if (verdict === "approve_for_testing" && !isReviewer(change, asker))
    throw new Fault(notice("forbidden", "Only an owner or a named reviewer approves a change.", askAnOwner));
  if (verdict === "comment" && !comment)
    throw new Fault(notice("invalid_request", "This needs a `comment`.", { param: "comment" }));
  if (!change.hash.startsWith(hash))
    throw conflict(`That is not the hash of revision ${change.revisions}, the latest.`, "Review that revision.");
  const repeated = change.decisions.some(
    (each) =>
      each.hash === change.hash &&
      each.verdict === verdict &&
      each.by === asker.user &&
      (verdict !== "comment" || each.comment === comment),
  );
  const status = statusOf(change);
  const ended = status === "rejected" || status === "released";
  if (ended && verdict !== "comment" && !(repeated && verdict === (status === "rejected" ? "reject" : "release")))
    throw conflict(`This revision is ${status} already.`, "Its author can propose another.");
  if (verdict === "release" && status === "proposed")
    throw conflict("This revision is not approved for testing.", "Approve it for testing, test it, then release it.");
  if (!repeated && verdict === "comment" && change.decisions.length >= changeLimits.decisions)
    throw new Fault(notice("too_large", `A change takes no comments after ${changeLimits.decisions} decisions.`));
  return !repeated;
}

const askAnOwner = { recovery: "Ask an owner to decide." };

export function conflict(message: string, recovery: string): Fault {
  return new Fault(notice("stale_delta", message, { recovery }));
}
