import { type Composition, compose } from "../compose.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { openShelf } from "../keys/signing-keys.ts";
import type { Shelf } from "../models/shelf.ts";
import { type CellOption, configOf } from "./home.ts";

/** Opens what `use` asks for of a cell, beside its server if one runs, and closes it afterwards. */
export async function withCell<Result>(
  config: CellConfig,
  use: (parts: Composition) => Promise<Result>,
  { brief = true } = {},
): Promise<Result> {
  const parts = compose(config, { brief });
  try {
    return await use(parts);
  } finally {
    await parts.close();
  }
}

export async function shelfOf(options: CellOption): Promise<Shelf> {
  return openShelf(await configOf(options));
}
