import { existsSync } from "node:fs";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { UsageError } from "../config/usage-error.ts";
import { loadLogKey } from "../keys/signing-keys.ts";
import { postgresPlaceOf } from "./postgres-place.ts";
import { readSeal } from "./seal.ts";
import { openStore, type Store } from "./store.ts";

/** Refuses whatever would give the cell a second log. */
export async function openCellStore(config: CellConfig): Promise<Store> {
  const [file, cell] = [dataFolderOf(config).store, config.cell.id];
  if (!config.store) return openStore({ file, cell, logKey: await loadLogKey(config) });
  const [place, seal] = [postgresPlaceOf(config.store), readSeal(file)];
  if (existsSync(file) && !seal?.done) {
    throw new UsageError(
      `cell.yaml names PostgreSQL, and the cell's log is still in ${file}. Move it with \`cloister store migrate\`.`,
    );
  }
  return openStore({ postgres: { ...place, leaf: seal?.leaf }, cell, logKey: await loadLogKey(config) });
}
