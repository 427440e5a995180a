import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import type { Composition } from "../compose.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { startDuties } from "../serving/duties.ts";
import { whileListening } from "../serving/listening.ts";
import { lockForServing } from "../serving/lock.ts";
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

/** Serves until a signal asks it to stop, and then drains. */
export async function runCell(
  config: CellConfig,
  onListening: (parts: Composition, url: string) => Promise<void>,
): Promise<void> {
  // Turns leave little that lives long, and by default V8 lets the heap grow fourfold before it looks.
  setFlagsFromString("--heap-growing-percent=40");
  const { stop, hurry } = stopSignals();
  const stopped = once(stop, "abort");
  const run = async (parts: Composition): Promise<void> => {
    await startDuties(parts);
    await whileListening(parts, hurry, async (url) => {
      await Promise.race([onListening(parts, url), stopped]);
      await stopped;
    });
  };
  await withCell(config, run, { brief: false });
}
