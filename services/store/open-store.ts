import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { loadLogKey } from "../keys/signing-keys.ts";
import { openStore, type Store } from "./store.ts";

export async function openCellStore(config: CellConfig): Promise<Store> {
  return openStore({ file: dataFolderOf(config).store, cell: config.cell.id, logKey: await loadLogKey(config) });
}
