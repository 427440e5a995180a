import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { Finder } from "../../cells/guard/kinds.ts";
import { createNameFinder } from "../../cells/guard/names/finder.ts";

/** Reads the model that ships in the package. Rejects if it is missing or damaged. */
export async function loadNameFinder(): Promise<Finder> {
  return createNameFinder(await readFile(createRequire(import.meta.url).resolve("#name-model")));
}
