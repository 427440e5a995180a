import type { CellConfig } from "../config/cell-schema.ts";
import { loadIdentity } from "../fabric/identity.ts";
import { probeNats } from "../fabric/nats-probe.ts";
import type { Reading } from "./clock.ts";
import { fail, ok, type Verdict } from "./finding.ts";

export async function examineNats(config: CellConfig, readings: Reading[]): Promise<Verdict[]> {
  if (!config.fabric) return [];
  // What is wrong with it is a finding of its own.
  const identity = await loadIdentity(config).catch(() => undefined);
  const { version, jetStream, policy, cells } = await probeNats(config.fabric, identity);
  for (const [cell, aheadMs] of cells) if (cell !== config.cell.id) readings.push({ of: `the cell ${cell}`, aheadMs });
  if (!jetStream)
    return [
      fail(
        `NATS ${version} offers no JetStream.`,
        "Start it with -js, let this account use it, and check fabric.domain.",
      ),
    ];
  if (identity && !policy) return [fail("NATS holds no policy of this fabric.", "Run `cloister fabric apply`.")];
  return [ok(`NATS ${version} has JetStream. Cells heard: ${[...cells.keys()].sort().join(", ") || "none"}.`)];
}
