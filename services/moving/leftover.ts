import type { Workspace } from "../../cells/policy/policy.ts";
import { type Custody, holdingOn, holdsContent } from "../../cells/workspace/custody.ts";
import { meet } from "../fabric/meeting.ts";
import { otherCells } from "../gateway/shared-read.ts";
import { ask, meetMs } from "./calls.ts";
import { custodyOf, leafFor, type MovingParts } from "./parts.ts";

export type Dropped = {
  workspace: string;
  cell: string;
  dropped: boolean;
  receipt?: string | undefined;
  notVacuumed: string[];
};

/** Deletes this cell's copy of a workspace, and only one that its home says it serves. `confirm` returns if the operator agrees. */
export async function dropLeftover(
  parts: MovingParts,
  id: string,
  confirm: (question: string) => Promise<void>,
): Promise<Dropped> {
  const { node, store } = parts;
  await meet(node, meetMs);
  if (node.refusal) throw node.refusal;
  const { cell } = node.authority.identity.certificate;
  const [workspace, custody] = [node.policy.workspaces.get(id), await custodyOf(store, id)];
  if (!workspace) throw new Error(`The policy has no workspace ${id}.`);
  const { workspace: home, former } = workspace.homes;
  if (home === cell) throw new Error(`${cell} is the home of ${id}. Only a move replaces the copy here.`);
  const { state, moves } = holdingOn(cell, workspace, custody);
  if (state === "cleared") return { workspace: id, cell, dropped: false, notVacuumed: [] };
  const member = otherCells(node.peers).get(home ?? "");
  if (!member || !(await ask(node.peers, member, "served", { workspace: id, moves: former.length })).served)
    throw new Error(
      `The copy on ${cell} may be the only one, since no live home serves ${id}. Start its home, and run \`cloister workspace move ${id}\` there first.`,
    );
  await confirm(
    `Delete the copy of ${id} on ${cell} for good? ${home} keeps its own, which may lack some of this one.`,
  );
  // The fence closes first, so that what a crash leaves is never taken for a whole copy.
  const left: Custody = { workspace: id, state: "left", peer: "", move: "", moves };
  const receipt = await store.swapCustody(custody, left, leafFor("drop", left));
  return { workspace: id, cell, dropped: true, receipt, notVacuumed: await clearCopy(parts, workspace, left) };
}

/** Returns the tables that were not vacuumed. */
export async function clearCopy(parts: MovingParts, workspace: Workspace, custody: Custody): Promise<string[]> {
  const notVacuumed = await parts.store.clearOut(custody, await spareInstructions(parts, workspace));
  const neverServed = custody.state !== "left" && { move: "", moves: 0 };
  await parts.store.swapCustody(custody, { ...custody, state: "cleared", ...neverServed });
  return notVacuumed;
}

/** Unless another workspace here still needs them. */
async function spareInstructions({ node, store }: MovingParts, { editedBy }: Workspace): Promise<string | undefined> {
  const { cell } = node.authority.identity.certificate;
  const all = new Map((await store.readCustody()).map((each) => [each.workspace, each]));
  const needs = (other: Workspace): boolean =>
    other.editedBy === editedBy &&
    (other.homes.workspace === cell || holdsContent(holdingOn(cell, other, all.get(other.id)).state));
  return [...node.policy.workspaces.values()].some(needs) ? undefined : editedBy;
}
