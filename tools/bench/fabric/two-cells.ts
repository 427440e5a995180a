import { startFabric, type TestFabric } from "../../../test/support/fabric.ts";
import type { Defer } from "../cleanup.ts";
import { governedWorkspace, relaying } from "../relay/governed.ts";

/** Only eu-1 is inside the workspace's pin, so us-1 forwards every turn to it. */
export async function startTwoCells(defer: Defer, vendor: string): Promise<TestFabric<"eu-1" | "us-1">> {
  const fabric = await startFabric(
    { "eu-1": relaying(vendor), "us-1": { cell: { cell: { tier: "full" } } } },
    { workspaces: [{ ...governedWorkspace, ingress: "any", budget: { tokensPerDay: 1e12 } }] },
  );
  defer(() => fabric.stop());
  return fabric;
}
