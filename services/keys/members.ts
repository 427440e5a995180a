import { closest } from "fastest-levenshtein";
import type { Policy } from "../../cells/policy/policy.ts";
import type { Who } from "../../cells/turn/site.ts";
import { UsageError } from "../config/usage-error.ts";

/** Fills in what was left out: the first workspace that fits, and its first owner. */
export function findMember(policy: Policy, asked: { [Key in "user" | "workspace"]?: string | undefined }): Who {
  const wanted = { workspace: asked.workspace, user: asked.user ?? policy.holder };
  if (policy.holder && wanted.user !== policy.holder)
    throw new UsageError(`This device is certified for ${policy.holder}, and not for ${wanted.user}.`);
  const all = [...policy.workspaces.values()];
  if (all.length === 0)
    throw new UsageError(
      "The policy has no workspace yet. In a fabric, publish one with `cloister fabric apply`; on a device, install one with `cloister device accept`.",
    );
  const workspaces = all.filter(({ id }) => id === (wanted.workspace ?? id));
  if (wanted.workspace !== undefined && workspaces.length === 0) {
    throw new UsageError(
      `The policy has no workspace ${wanted.workspace}.${hint(
        wanted.workspace,
        all.map(({ id }) => id),
      )}`,
    );
  }
  for (const { id, members } of workspaces) {
    for (const [user, { role }] of members) {
      if (wanted.user === undefined ? role === "owner" : user === wanted.user) return { user, workspace: id };
    }
  }
  const where = wanted.workspace ?? "any workspace";
  if (wanted.user === undefined)
    throw new UsageError(`The policy names no owner of ${where}. Say who asks with --user.`);
  const users = workspaces.flatMap(({ members }) => [...members.keys()]);
  throw new UsageError(`${wanted.user} is not a member of ${where}.${hint(wanted.user, users)}`);
}

function hint(written: string, known: string[]): string {
  return known.length > 0 ? ` The nearest is ${closest(written, known)}.` : "";
}
