import { clears, higher } from "../policy/labels.ts";
import type { Workspace } from "../policy/policy.ts";
import { Fault, notice } from "../turn/notice.ts";
import { type Asker, partyOf, readsRaw, type Sharing } from "./access.ts";
import { limits } from "./limits.ts";

/** What a caller asks for, as they wrote it. */
export type Wishes = { label?: string | undefined; readers?: string[] | undefined };

const invalid = (message: string, param: string): Fault => new Fault(notice("invalid_request", message, { param }));

export function checkedName(written: string): string {
  const name = written.normalize("NFC");
  if (name.length > limits.nameLength) throw invalid(`A name has at most ${limits.nameLength} characters.`, "name");
  if (/[\p{Cc}\p{Surrogate}\u2028-\u202e\u2066-\u2069]/u.test(name))
    throw invalid("A name cannot hold control characters.", "name");
  if (name.split("/").some((step) => /^\s*$|^\.\.?$/.test(step)))
    throw invalid("A name, and each part of it between slashes, cannot be empty, `.` or `..`.", "name");
  return name;
}

export function noSuchDocument(): Fault {
  const recovery = "GET /v1/documents lists those that you may read.";
  return new Fault(notice("not_found", "There is no such document.", { recovery }));
}

/** Each party has its own names, so that trying one tells nothing of another party's. */
export function meantBy<Each extends Sharing>(asker: Asker, namesakes: Each[]): Each | undefined {
  const party = partyOf(asker);
  return (
    namesakes.find((each) => each.party === party) ??
    namesakes.find((each) => each.uploader === asker.user && (each.party === null || party === null))
  );
}

/** A label that the policy no longer has is read by nobody, yet someone must be able to clear its document away. */
export function mayKeep({ user, member, policy: { labels } }: Asker, { uploader, label }: Sharing): boolean {
  const cleared = !labels.includes(label) || clears(labels, member.clearance, label);
  return cleared && (uploader === user || member.role === "owner");
}

/** The same words whether or not the asker may read the document that has the name. */
export function notYours(): Fault {
  const message = "This name is taken, and only its uploader or an owner who is cleared for it may change it.";
  return new Fault(notice("forbidden", message, { param: "name", recovery: "Choose another name, or ask an owner." }));
}

/** Who will read a new or changed document, before its text has had its say on the label. */
export function sharingFor(asker: Asker, wishes: Wishes, existing: Sharing | undefined): Sharing {
  const { policy, workspace, user, ceiling } = asker;
  const party = partyOf(asker);
  const label = wishes.label?.trim().toLowerCase() ?? existing?.label ?? ceiling;
  const readers = wishes.readers && readersOf(workspace, wishes.readers);
  if (existing && !mayKeep(asker, existing)) throw notYours();
  if (!policy.labels.includes(label)) throw invalid(`The label must be one of: ${policy.labels.join(", ")}.`, "label");
  // An owner whom the readers leave out must not let themselves in.
  if (existing && readers !== undefined && existing.uploader !== user && !readsRaw(asker, existing)) throw notYours();
  // Readers that were chosen outside a clean room mean something else inside it, and the other way round.
  const moved = existing !== undefined && existing.party !== party;
  const usual = moved ? [`user:${user}`] : party ? [`party:${party}`] : null;
  return {
    uploader: existing?.uploader ?? user,
    party,
    label: withinCeiling(asker, higher(policy.labels, label, workspace.floor), "The label"),
    readers: readers !== undefined ? readers : existing && !moved ? existing.readers : usual,
  };
}

export function withinCeiling({ policy, member, ceiling }: Asker, label: string, subject: string): string {
  if (clears(policy.labels, ceiling, label)) return label;
  const whose = clears(policy.labels, member.clearance, label) ? "this cell's" : "your";
  throw new Fault(notice("classification_refused", `${subject} is ${label}, which is above ${whose} clearance.`));
}

function readersOf(workspace: Workspace, written: string[]): string[] | null {
  if (written.length === 0 || written.length > limits.readers)
    throw invalid(`Name from 1 to ${limits.readers} readers, or * for every member.`, "readers");
  const readers = written.filter((name) => name !== "*").map((name) => readerOf(workspace, name));
  return written.includes("*") ? null : [...new Set(readers)].sort();
}

function readerOf({ members, groups, cleanRoom }: Workspace, name: string): string {
  const known = { user: members, group: groups, party: new Set(cleanRoom?.parties) };
  const meanings = Object.entries(known).flatMap(([kind, names]) => {
    if (name.startsWith(`${kind}:`) && names.has(name.slice(kind.length + 1))) return [name];
    return kind !== "party" && names.has(name) ? [`${kind}:${name}`] : [];
  });
  if (meanings.length === 1) return meanings[0] as string;
  const problem = meanings.length
    ? `may mean ${meanings.join(" or ")}: write one of those`
    : "is no user, group or party:ID of this workspace";
  throw invalid(`The reader ${JSON.stringify(name.slice(0, 128))} ${problem}.`, "readers");
}

/** As a caller would write them. */
export function writtenReaders({ members, groups }: Workspace, readers: string[] | null): string[] {
  return (readers ?? ["*"]).map((reader) => {
    const bare = reader.replace(/^(user|group):/, "");
    return members.has(bare) && groups.has(bare) ? reader : bare;
  });
}
