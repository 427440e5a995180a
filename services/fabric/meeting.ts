import { setTimeout as sleep } from "node:timers/promises";
import type { FabricNode } from "./node.ts";

/** Time for a cell's other replicas to answer too. */
const lookEveryMs = 100;

/** Joins, as a command, and waits until it has heard from every other cell that has ever served, or for `limitMs`. */
export async function meet(node: FabricNode, limitMs: number): Promise<void> {
  await node.join();
  const { cell: self } = node.authority.identity.certificate;
  const endMs = Date.now() + limitMs;
  for (let all = false; !all && Date.now() < endMs; await sleep(lookEveryMs)) {
    const heard = new Set([self, ...node.members.all().map(({ cell }) => cell)]);
    all = node.roster.unrevoked().every(({ cell }) => heard.has(cell));
  }
}
