import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { looksInjected } from "../../cells/guard/untrusted.ts";
import { type Admin, startAdmin } from "../admin/admin.ts";
import { capabilitiesOf } from "../capabilities.ts";
import { offersOf } from "../catalog.ts";
import type { Composition } from "../compose.ts";
import { postAddress } from "../config/address-file.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { version } from "../config/version.ts";
import { lending } from "../fabric/lending.ts";
import { startGateway } from "../gateway/gateway.ts";
import { policyEvidence } from "../proof/policy-evidence.ts";
import { type Lock, servingLock, tryLock } from "../store/locks.ts";

import { withCell } from "./cell.ts";
import { type CellOption, configOf } from "./home.ts";
import { stopSignals } from "./stop-signals.ts";

export async function serve(options: CellOption): Promise<void> {
  const config = await configOf(options);
  const lock = lockForServing(config);
  await runCell(config, async ({ get }) => {
    const local = await get("localModels");
    // A failure is logged, and tried again by the first turn.
    for (const { name, preload } of config.models) if (preload) local.load(name).catch(() => {});
  }).finally(() => lock.close());
}

export function lockForServing(config: CellConfig): Lock {
  // Replicas may share a folder, since their store is elsewhere.
  if (config.store) return { close(): void {} };
  const { locks, root } = dataFolderOf(config);
  // `cloister chat` takes the lock for an instant, to see whether a cell serves.
  const lock = tryLock(locks, servingLock, 300);
  if (!lock) throw new Error(`Another cell is already running on ${root}. Stop it, or give this one its own dataDir.`);
  return lock;
}

/** Serves until a signal asks it to stop, and then drains. */
export async function runCell(
  config: CellConfig,
  onListening: (parts: Composition, url: string) => Promise<void>,
): Promise<void> {
  // Turns leave little that lives long, and by default V8 lets the heap grow fourfold before it looks.
  setFlagsFromString("--heap-growing-percent=40");
  const { stop, hurry } = stopSignals();
  const stopped = once(stop, "abort");
  const { address } = dataFolderOf(config);
  const run = async (parts: Composition): Promise<void> => {
    const { get } = parts;
    const context = await get("gateway");
    const { cell, running, fabric, hops } = context;
    const [logger, presence, localModels] = [await get("logger"), await get("presence"), await get("localModels")];
    if (fabric) fabric.peers.serve("borrow", lending(cell, running, hops));
    else if (!(await get("standing"))) await followPolicy(parts);
    if (fabric) (await import("../moving/old-home.ts")).serveMoves({ node: fabric, store: context.store });
    // The first scan compiles its patterns, which no turn should wait for.
    looksInjected("");
    await (await get("sweeper")).start();
    await get("witnessing");
    await get("forgetting");
    const instruments = await get("instruments");
    if (instruments) (await import("../telemetry/readings.ts")).watchCell(instruments, await get("admin"), fabric);
    const gateway = await startGateway(config.http, context);
    let admin: Admin | undefined;
    let withdraw: (() => Promise<void>) | undefined;
    try {
      presence.activity = {
        url: config.http.publicUrl ?? gateway.url,
        running,
        offers: (): ReturnType<typeof offersOf> => offersOf(cell, localModels),
      };
      fabric?.announce();
      admin = await startAdmin(await get("admin"), context.admin);
      presence.listeners = { http: gateway.url, admin: admin.address };
      const on = (await capabilitiesOf(parts)).filter(({ on }) => on);
      const capabilities = Object.fromEntries(on.map(({ name, detail }) => [name, detail]));
      withdraw = await postAddress(address, gateway.url, config.store !== undefined);
      logger.info(
        {
          url: gateway.url,
          admin: admin.address,
          version,
          tier: cell.tier,
          models: [...cell.catalog.keys()],
          capabilities,
        },
        "listening",
      );
      await Promise.race([onListening(parts, gateway.url), stopped]);
      await stopped;
      logger.info("draining");
    } finally {
      await gateway.close(hurry);
      await admin?.close();
      await withdraw?.();
    }
  };
  await withCell(config, run, { brief: false });
}

async function followPolicy({ get }: Composition): Promise<void> {
  const [policy, store, logger] = [await get("policyFile"), await get("store"), await get("logger")];
  const record = (sha256: string): Promise<void> =>
    store.recordAction({ action: "policy.load", name: "policy", sha256 });
  await record(policy.current.digest);
  void policy.watch({
    async adopting(next): Promise<void> {
      const { digest } = next;
      await store.keepEvidence(policyEvidence(next));
      await record(digest);
      logger.info({ policyDigest: digest }, "policy reloaded");
    },
    rejected: ({ message }) => logger.error({ reason: message }, "policy rejected; the old one stays"),
  });
}
