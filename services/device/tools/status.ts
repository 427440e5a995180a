import { arch, availableParallelism, freemem, platform, totalmem, uptime } from "node:os";
import type { Composition } from "../../compose.ts";
import type { CellConfig } from "../../config/cell-schema.ts";
import type { ModelStatus } from "../../inference/local-model.ts";

export async function deviceStatus({ config, get }: Pick<Composition, "config" | "get">): Promise<string> {
  return statusLine(config, (await get("localModels")).status());
}

/** A prompt is written before its model loads and read after, so the model that is `answering` counts as loaded. */
export function statusLine({ cell, models }: CellConfig, local: ModelStatus[], answering?: string): string {
  const loaded = local.filter(({ name, state }) => state === "loaded" || name === answering);
  const listed = (some: { name: string }[]): string => some.map(({ name }) => name).join(", ") || "none";
  return `This device is ${cell.id}. Models installed on this device: ${listed(models)}. Models loaded now: ${listed(loaded)}.`;
}

export function hostLine(): string {
  const mb = (bytes: number): number => Math.round(bytes / 2 ** 20);
  const memory = `${mb(freemem())} of ${mb(totalmem())} MB of memory free`;
  return `It runs ${platform()} on ${arch()}, with ${availableParallelism()} cores and ${memory}, and has been up for ${Math.round(uptime() / 60)} minutes.`;
}
