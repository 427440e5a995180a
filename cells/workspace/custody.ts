import { clears } from "../policy/labels.ts";
import type { Policy, Workspace } from "../policy/policy.ts";
import { insidePin } from "../policy/residency.ts";
import { Fault, notice } from "../turn/notice.ts";

/** The old home goes `leaving`, `left`, `cleared`; the new one `arriving`, `copied`, `here`. `left` is the point of no return. */
export const custodyStates = ["here", "leaving", "left", "cleared", "arriving", "copied"] as const;

/** A cell's part in a workspace's last move. `move` is random for each attempt, and `peer` is the other cell. */
export type Custody = { workspace: string; state: (typeof custodyStates)[number]; peer: string; move: string };

type Place = { cell: string; region: string | null; clearance: string | null };

/** Content starts on the first home, and from there is only ever handed on, so at most one cell has it. */
export function stateOn(cell: string, { homes }: Workspace, custody: Custody | undefined): Custody["state"] {
  return custody?.state ?? (homes.first === cell ? "here" : "cleared");
}

export const holdsContent = (state: Custody["state"]): boolean => state === "here" || state === "leaving";

/** Throws unless the root has made this cell the home, and it may hold content of all these labels. */
export function requireFitHome(policy: Policy, id: string, place: Place, labels: string[] = []): Workspace {
  const { cell, region } = place;
  const workspace = policy.workspaces.get(id);
  const refused = (message: string): Fault => new Fault(notice("forbidden", message));
  if (!workspace) throw refused(`The policy has no workspace ${id}.`);
  if (workspace.homes.workspace !== cell)
    throw refused(`By the policy, the home of ${id} is ${workspace.homes.workspace ?? "not set"}, and not ${cell}.`);
  if (!insidePin(workspace.pin, region)) throw refused(`${cell} is outside the pin of ${id}.`);
  // A label that the policy no longer lists could have been any.
  const known = (label: string): string => (policy.labels.includes(label) ? label : (policy.labels.at(-1) as string));
  const above = [workspace.floor, ...labels].find(
    (label) => !clears(policy.labels, place.clearance ?? policy.lowestLabel, known(label)),
  );
  if (above) throw refused(`${id} holds content labelled ${above}, for which ${cell} is not cleared.`);
  return workspace;
}

/** What the store says when it refuses a write. */
export const fenced = "the workspace is moving";

export function movingFault(workspace = "The workspace"): Fault {
  const recovery = "Try again shortly. If it goes on, ask an operator to run `cloister workspace move` on its home.";
  return new Fault(notice("overloaded", `${workspace} is moving to a new home cell.`, { recovery }));
}

export function erasureRefusal(workspace: string): Error {
  return new Error(
    `${workspace} is changing its home, so an erasure would miss some of it. Finish \`cloister workspace move ${workspace}\` or call it off, and then erase on both cells.`,
  );
}
