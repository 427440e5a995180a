import { existsSync } from "node:fs";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { UsageError } from "../config/usage-error.ts";
import { finishRotation } from "../keys/rotation.ts";
import { loadLogKey } from "../keys/signing-keys.ts";
import { postgresPlaceOf } from "./postgres-place.ts";
import { readSeal } from "./seal.ts";
import { openStore, type Store } from "./store.ts";

export async function openCellStore(config: CellConfig, brief = false): Promise<Store> {
  const store = await openOnlyLog(config, brief);
  await finishRotation(config, store).catch((error: unknown) => store.close().then(() => Promise.reject(error)));
  return store;
}

/** Refuses whatever would give the cell a second log. */
async function openOnlyLog(config: CellConfig, brief: boolean): Promise<Store> {
  const [{ store: file, keys }, cell] = [dataFolderOf(config), config.cell.id];
  if (!config.store) return openStore({ file, cell, keys, brief, logKey: await loadLogKey(config) });
  const [place, seal] = [postgresPlaceOf(config.store), readSeal(file)];
  if (existsSync(file) && !seal?.done) {
    throw new UsageError(
      `cell.yaml names PostgreSQL, and the cell's log is still in ${file}. Move it with \`cloister store migrate\`.`,
    );
  }
  return openStore({ postgres: { ...place, leaf: seal?.leaf }, cell, keys, logKey: await loadLogKey(config) });
}
