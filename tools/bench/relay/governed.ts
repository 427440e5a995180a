import { type CellSetup, legal, type TestCell, writeCell } from "../../../test/support/cell.ts";
import { inside } from "../../../test/support/fabric.ts";
import type { Defer } from "../cleanup.ts";
import type { Target } from "./client.ts";

/** Budgets are counted on every turn, and never reached. */
export const governedWorkspace = {
  ...legal,
  tier: "full",
  budget: { tokensPerDay: 1e12, costPerMonth: 1e6, requestsPerMinute: 1e7 },
};

export const frontier = { name: "frontier", provider: "vendor", price: { input: 1, output: 8 } };

export function providerAt(vendor: string): object {
  return {
    name: "vendor",
    kind: "openai",
    url: `${vendor}/v1`,
    apiKeyEnv: "VENDOR_KEY",
    region: "eu",
    clearance: "internal",
  };
}

/** A cell that relays the model `frontier` to this vendor. Guards and durable receipts are on, as they are by default. */
export function relaying(vendor: string, { cell, ...more }: CellSetup = {}): CellSetup {
  return {
    cell: {
      cell: { tier: "full" },
      providers: [providerAt(vendor)],
      models: [frontier],
      ...cell,
    },
    policy: { workspaces: [governedWorkspace] },
    env: { VENDOR_KEY: "benchmark" },
    ...more,
  };
}

/** With a key of Anna's. Without a core, it runs wherever this process may. */
export async function serveCell(defer: Defer, setup: CellSetup, core?: number): Promise<TestCell> {
  const cell = await writeCell(setup);
  defer(() => cell.stop());
  [cell.key = ""] = await keysFor(cell, "anna", 1);
  await cell.start(core === undefined ? [] : ["taskset", "-c", String(core)]);
  return cell;
}

export function keysFor(cell: TestCell, user: string, count: number, workspace = "legal"): Promise<string[]> {
  return inside(cell, async ({ get }) => {
    const keys = await get("keys");
    return Promise.all(Array.from({ length: count }, () => keys.create({ user, workspace })));
  });
}

export function targetOf({ url, key, pid }: TestCell, more: Partial<Target> = {}): Target {
  return { name: "Cloister", kind: "cloister", url, keys: [key], model: "frontier", headers: {}, pids: [pid], ...more };
}

export async function requireRecorded(cell: TestCell, answered: number): Promise<void> {
  const { turns } = await cell.json("/v1/usage");
  if (!(turns >= answered)) throw new Error(`${answered} turns were answered, and only ${turns} recorded.`);
}

/** Rebuilds the log's tree and replays every decision in it. */
export async function requireVerified(cell: TestCell): Promise<void> {
  const { status, stdout, stderr } = await cell.run(["audit", "verify", "--json"]);
  if (status !== 0) throw new Error(`The log does not verify: ${stdout}${stderr}`);
  console.error(`The log verifies: ${JSON.parse(stdout).leaves} leaves.`);
}
