import { once } from "node:events";
import { rm, writeFile } from "node:fs/promises";
import { setFlagsFromString } from "node:v8";
import type { Composition } from "../compose.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { version } from "../config/version.ts";
import { startGateway } from "../gateway/gateway.ts";
import { RunningTurns } from "../gateway/running.ts";
import { type Lock, servingLock, tryLock } from "../store/locks.ts";
import { hasRoom } from "../store/room.ts";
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
  const { address, root } = dataFolderOf(config);
  await withCell(config, async (parts) => {
    const { get } = parts;
    const [cell, logger, journal] = [await get("cell"), await get("logger"), await get("journal")];
    await followPolicy(parts);
    const gateway = await startGateway(config.http, {
      cell,
      keys: await get("keys"),
      store: await get("store"),
      observer: await get("observer"),
      trust: await get("trust"),
      running: new RunningTurns(),
      canRecord: async () => (await hasRoom(root)) && journal.writable(),
    });
    try {
      await writeFile(address, gateway.url);
      logger.info({ url: gateway.url, version, tier: cell.tier, models: [...cell.catalog.keys()] }, "listening");
      await Promise.race([onListening(parts, gateway.url), stopped]);
      await stopped;
      logger.info("draining");
    } finally {
      await gateway.close(hurry);
      await rm(address, { force: true });
    }
  });
}

async function followPolicy({ get }: Composition): Promise<void> {
  const [policy, store, logger] = [await get("policy"), await get("store"), await get("logger")];
  await store.recordPolicy(policy.current.digest);
  void policy.watch({
    async adopting({ digest }): Promise<void> {
      await store.recordPolicy(digest);
      logger.info({ policyDigest: digest }, "policy reloaded");
    },
    rejected: ({ message }) => logger.error({ reason: message }, "policy rejected; the old one stays"),
  });
}
