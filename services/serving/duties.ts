import { looksInjected } from "../../cells/guard/untrusted.ts";
import type { Composition } from "../compose.ts";
import { lending } from "../fabric/lending.ts";
import { policyEvidence } from "../proof/policy-evidence.ts";

/** Starts what a serving cell does unasked, and a command does not. It all ends when `parts` close. */
export async function startDuties(parts: Composition): Promise<void> {
  const { get } = parts;
  const { cell, running, fabric, hops, store } = await get("gateway");
  if (fabric) {
    fabric.peers.serve("borrow", lending(cell, running, hops));
    (await import("../moving/old-home.ts")).serveMoves({ node: fabric, store });
  } else if (!cell.device) await followPolicyFile(parts);
  // The first scan compiles its patterns, which no turn should wait for.
  looksInjected("");
  await (await get("sweeper")).start();
  await get("witnessing");
  await get("forgetting");
  const instruments = await get("instruments");
  if (instruments) (await import("../telemetry/readings.ts")).watchCell(instruments, await get("admin"), fabric);
}

async function followPolicyFile({ get }: Composition): Promise<void> {
  const [policy, store, logger] = [await get("policyFile"), await get("store"), await get("logger")];
  const record = (sha256: string): Promise<void> =>
    store.recordAction({ action: "policy.load", name: "policy", sha256 });
  await record(policy.current.digest);
  policy.watch({
    async adopting(next): Promise<void> {
      const { digest } = next;
      await store.keepEvidence(policyEvidence(next));
      await record(digest);
      logger.info({ policyDigest: digest }, "policy reloaded");
    },
    rejected: ({ message }) => logger.error({ reason: message }, "policy rejected; the old one stays"),
  });
}
