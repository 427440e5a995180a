import { clears } from "../policy/labels.ts";
import type { Policy, Workspace } from "../policy/policy.ts";
import { insidePin } from "../policy/residency.ts";
import { Fault, notice } from "../turn/notice.ts";

/** The old home goes `leaving`, `left`, `cleared`; the new one `arriving`, `copied`, `here`. `left` is the point of no return. */
export const custodyStates = ["here", "leaving", "left", "cleared", "arriving", "copied"] as const;

/** `moves` is how often the policy had changed the home when this cell's copy became the current one. */
export type Holding = { state: (typeof custodyStates)[number]; moves: number };

/** A cell's part in a workspace's last move. `move` is random for each attempt, and `peer` is the other cell. */
export type Custody = Holding & { workspace: string; peer: string; move: string };

type Place = { cell: string; region: string | null; clearance: string | null };

/** Content starts on the first home, which needs no row to say so. */
export function holdingOn(cell: string, { homes }: Workspace, custody: Custody | undefined): Holding {
  const first = homes.former[0] ?? homes.workspace;
  return { state: custody?.state ?? (first === cell ? "here" : "cleared"), moves: custody?.moves ?? 0 };
}

/** A copy from before the last change of home is not current, since another cell may have gone on from it. */
export function isCurrentOn(cell: string, workspace: Workspace, custody: Custody | undefined): boolean {
  const { state, moves } = holdingOn(cell, workspace, custody);
  return state === "here" && moves === workspace.homes.former.length;
}

export const holdsContent = (state: Custody["state"]): boolean => state === "here" || state === "leaving";

/** Why the copy on `holder` may not be the latest, by what the cells that answered have. */
export function doubtAbout(holder: string, { homes }: Workspace, all: Map<string, Holding>): string | undefined {
  const own = all.get(holder) as Holding;
  const silent = homes.former.slice(own.moves + 1).find((cell) => !all.has(cell));
  if (silent) return `${silent} has been its home since, and does not answer`;
  // Nothing is written to a copy while the cell that it came from has yet to let go.
  const counts = ({ state }: Holding): boolean =>
    state !== "arriving" && (state !== "copied" || own.state !== "leaving");
  const later = [...all].find(([, each]) => each.moves > own.moves && counts(each))?.[0];
  return later && `${later} has had a later one`;
}

/** For an operator, whom the usual advice for its code would mislead. */
export function moveRefusal(
  message: string,
  recovery = "Check the workspace's `home` and `residency` in the policy.",
): Fault {
  return new Fault(notice("forbidden", message, { recovery }));
}

/** Throws unless the root has made this cell the home, and it may hold content of all these labels. */
export function requireFitHome(policy: Policy, id: string, place: Place, labels: string[] = []): Workspace {
  const { cell, region } = place;
  const workspace = policy.workspaces.get(id);
  if (!workspace) throw moveRefusal(`The policy has no workspace ${id}.`, "Name it by its id in the policy.");
  if (workspace.homes.workspace !== cell)
    throw moveRefusal(
      `By the policy, the home of ${id} is ${workspace.homes.workspace ?? "not set"}, and not ${cell}.`,
      "Run the move on the new home, once a policy that names it has been applied.",
    );
  if (!insidePin(workspace.pin, region)) throw moveRefusal(`${cell} is outside the pin of ${id}.`);
  // A label that the policy no longer lists could have been any.
  const known = (label: string): string => (policy.labels.includes(label) ? label : (policy.labels.at(-1) as string));
  const above = [workspace.floor, ...labels].find(
    (label) => !clears(policy.labels, place.clearance ?? policy.lowestLabel, known(label)),
  );
  if (above)
    throw moveRefusal(
      `${id} holds content labelled ${above}, for which ${cell} is not cleared.`,
      "Choose a home that is cleared for it.",
    );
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
    `${workspace} is changing its home, so an erasure would miss some of it. Finish \`cloister workspace move ${workspace}\` or call it off, and then erase on both cells. If its home serves it already, delete the copy here with \`cloister workspace drop ${workspace}\`.`,
  );
}
