import { hash } from "node:crypto";
import type { Custody } from "../../cells/workspace/custody.ts";
import type { FabricNode } from "../fabric/node.ts";
import type { LoggedAction } from "../store/log.ts";
import type { Store } from "../store/store.ts";

export type MovingParts = { node: FabricNode; store: Store };

export async function custodyOf(store: Store, workspace: string): Promise<Custody | undefined> {
  return (await store.readCustody()).find((each) => each.workspace === workspace);
}

/** The two cells' leaves for one move have the same digest. */
export function leafFor(
  step: "leave" | "arrive" | "stay" | "abandon" | "drop",
  { workspace, peer, move }: Custody,
): LoggedAction {
  const name = [`workspace/${workspace}`, peer].filter(Boolean).join(step === "leave" ? "/to/" : "/from/");
  return { action: `workspace.${step}`, name, sha256: hash("sha256", move) };
}
