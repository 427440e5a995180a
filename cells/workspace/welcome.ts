import { explain } from "../policy/explain.ts";
import { lower } from "../policy/labels.ts";
import { memberOf } from "../policy/people.ts";
import type { Member, Policy, Workspace } from "../policy/policy.ts";
import { refusalOf } from "../policy/route.ts";
import { refusalWithAddress } from "../turn/elsewhere.ts";
import { Fault, notice } from "../turn/notice.ts";
import type { Cell } from "../turn/ports.ts";
import { siteOf, standingOf, type Who } from "../turn/site.ts";
import { movingFault } from "./custody.ts";

/** `ceiling` is the highest label that both the asker and this cell may hold. */
export type Welcome = { policy: Policy; workspace: Workspace; member: Member; ceiling: string };

/**
 * The guard of every call that touches stored content, to be passed before its body is read. With the tier off, people
 * can still `keep` house: read, export and delete what is theirs.
 */
export function welcome(cell: Cell, who: Who, purpose: "assist" | "keep"): Welcome {
  const policy = cell.policy();
  const standing = standingOf(siteOf(cell), policy, who);
  const workspace = policy.workspaces.get(who.workspace);
  const listed = memberOf(workspace, who);
  const member = listed && who.ceiling ? { ...listed, clearance: standing.askerClearance as string } : listed;
  if (!workspace || !member) throw new Fault(explain("not_member", standing));
  if (cell.fabric && workspace.homes.workspace !== cell.id) throw awayFromHome(cell, who, workspace);
  if (cell.fabric?.awaits?.(workspace)) throw movingFault(workspace.id);
  const on = { tier: "sovereign" as const };
  const reason = refusalOf(
    purpose === "assist"
      ? standing
      : { ...standing, cell: { ...standing.cell, ...on }, workspace: { ...standing.workspace, ...on } },
  );
  if (reason) throw new Fault(refusalWithAddress(cell, who, reason, standing));
  return { policy, workspace, member, ceiling: lower(policy.labels, member.clearance, standing.cell.clearance) };
}

function awayFromHome({ fabric }: Cell, who: Who, { homes: { workspace: home } }: Workspace): Fault {
  const address = home ? fabric?.addressOf(home) : undefined;
  const lives = `The sessions and documents of ${who.workspace} live on`;
  if (address) {
    const recovery = `Send it to ${home}, at ${address}.`;
    return new Fault({ ...notice("wrong_cell", `${lives} ${home}, at ${address}.`, { recovery }), address });
  }
  const message = home
    ? `${lives} ${home}, which cannot be reached.`
    : `${lives} its home cell, and the policy names none.`;
  return new Fault(notice("residency_unsatisfiable", message, { recovery: "Try again shortly, or ask an operator." }));
}
