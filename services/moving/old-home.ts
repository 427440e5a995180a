import { setTimeout as sleep } from "node:timers/promises";
import type { Workspace } from "../../cells/policy/policy.ts";
import type { Fault } from "../../cells/turn/notice.ts";
import {
  type Custody,
  type Holding,
  holdingOn,
  holdsContent,
  isCurrentOn,
  moveRefusal,
  requireFitHome,
} from "../../cells/workspace/custody.ts";
import type { Peer } from "../fabric/peers.ts";
import { answer, type Told } from "./calls.ts";
import { clearCopy } from "./leftover.ts";
import { custodyOf, leafFor, type MovingParts } from "./parts.ts";

/** How long an answer that is being written may take to end, before the fence closes on it. */
const graceMs = 10_000;

type Standing = Holding & { workspace: Workspace; custody: Custody | undefined };

/** Hands a workspace to the cell that this cell's own policy names as its home, and to no other. */
export function serveMoves({ node, store }: MovingParts): void {
  const { peers } = node;
  const self = node.authority.identity.certificate.cell;
  /** For each workspace, the attempt whose labels this process has checked. */
  const permitted = new Map<string, string>();
  const refused = (message: string): Fault => moveRefusal(message, "Run `cloister workspace move` again on the home.");

  async function standingFor(id: string, from: Peer): Promise<Standing> {
    await node.caughtUp();
    if (node.refusal) throw node.refusal;
    if (from.cell === self) throw refused("A cell hands nothing to itself.");
    const [workspace, custody] = [requireFitHome(node.policy, id, from), await custodyOf(store, id)];
    return { workspace, custody, ...holdingOn(self, workspace, custody) };
  }

  async function inventoryFor({ workspace: { id, editedBy }, state }: Standing, from: Peer): Promise<Told<"leave">> {
    if (!holdsContent(state)) throw refused(`${self} does not have ${id}.`);
    const inventory = await store.inventoryOf(id);
    requireFitHome(node.policy, id, from, inventory.labels);
    return { ...inventory, instructions: editedBy ? await store.readInstructions(editedBy) : undefined };
  }

  answer(peers, "state", async ({ workspace }, from) => {
    const { state, moves } = await standingFor(workspace, from);
    return { state, moves };
  });

  answer(peers, "served", async ({ workspace: id, moves }) => {
    const [workspace, custody] = [node.policy.workspaces.get(id), await custodyOf(store, id)];
    return { served: !!workspace && custody?.moves === moves && isCurrentOn(self, workspace, custody) };
  });

  answer(peers, "inventory", async ({ workspace }, from) => inventoryFor(await standingFor(workspace, from), from));

  answer(peers, "leave", async ({ workspace, move }, from) => {
    const standing = await standingFor(workspace, from);
    await inventoryFor(standing, from);
    const endMs = Date.now() + (standing.state === "here" ? graceMs : 0);
    while (Date.now() < endMs && (await store.hasRunningSessions(workspace))) await sleep(100);
    await store.swapCustody(standing.custody, {
      workspace,
      state: "leaving",
      peer: from.cell,
      move,
      moves: standing.moves,
    });
    return inventoryFor(standing, from);
  });

  answer(peers, "page", async ({ workspace, move, table, cursor }, from) => {
    const standing = await standingFor(workspace, from);
    const { state, custody } = standing;
    if (state !== "leaving" || custody?.move !== move || custody.peer !== from.cell)
      throw refused("Another `cloister workspace move` has taken over.");
    if (permitted.get(workspace) !== move) await inventoryFor(standing, from);
    permitted.set(workspace, move);
    return store.readPage(workspace, table, cursor);
  });

  answer(peers, "release", async ({ workspace, move }, from) => {
    const custody = await custodyOf(store, workspace);
    if (custody?.move !== move || custody.peer !== from.cell) return { released: false };
    // What is done stays done, whatever the policy has said since.
    if (custody.state !== "leaving") return { released: custody.state === "left" || custody.state === "cleared" };
    await standingFor(workspace, from);
    await store.swapCustody(custody, { ...custody, state: "left" }, leafFor("leave", custody));
    return { released: true };
  });

  answer(peers, "clear", async ({ workspace: id }, from) => {
    const { workspace, custody, state } = await standingFor(id, from);
    if (holdsContent(state)) throw refused(`${self} has not handed ${id} over.`);
    if (!custody || state === "cleared") return { notVacuumed: [] };
    return { notVacuumed: await clearCopy({ node, store }, workspace, custody) };
  });
}
