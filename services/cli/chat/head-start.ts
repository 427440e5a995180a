import { setFlagsFromString } from "node:v8";
import type { Composition } from "../../compose.ts";

/**
 * A command's heap stays small, and its one piece of WebAssembly, the HTTP parser, never gets hot. Optimising that alone
 * takes 20 MB.
 */
export function saveMemory(): void {
  for (const flag of ["no-wasm-tier-up", "no-wasm-dynamic-tiering", "semi-space-growth-factor=1", "optimize-for-size"])
    setFlagsFromString(`--${flag}`);
}

/** Starts the model that will probably answer, while the rest of the cell opens. The turn itself reports any failure. */
export async function startModelEarly({ config, get }: Composition, asked: string): Promise<void> {
  if (config.fabric || config.cell.tier === "off") return;
  const [settings, models] = await Promise.all([get("modelSettings"), get("localModels")]);
  const first = config.models.find(
    ({ name }) => settings.find((each) => each.name === name)?.bundle.purpose !== "embedding",
  );
  const name = asked === "auto" ? (config.cascade?.[0]?.model ?? first?.name) : asked;
  if (name) models.load(name).catch(() => {});
}
