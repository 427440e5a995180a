import type { Composition } from "../compose.ts";

/** Starts the model that will probably answer, while the rest of the cell opens. The turn itself reports any failure. */
export async function startModelEarly({ config, get }: Composition, asked: string): Promise<void> {
  if (config.fabric || config.cell.tier === "off") return;
  const [settings, models] = await Promise.all([get("modelSettings"), get("localModels")]);
  const first = config.models.find(
    ({ name }) => settings.find((each) => each.name === name)?.bundle.purpose !== "embedding",
  );
  const name = asked === "auto" ? (config.cascade?.[0]?.model ?? first?.name) : asked;
  const bundle = settings.find((each) => each.name === name)?.bundle;
  if (!name || !bundle) return;
  models.load(name).catch(() => {});
  // The load waits for this check, and would wait for all that shared the thread with it.
  await bundle.verifyFiles().catch(() => {});
}
