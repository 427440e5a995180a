import { join } from "node:path";
import type { CellConfig } from "./cell-schema.ts";

export type DataFolder = { root: string; store: string; keys: string; models: string; locks: string; address: string };

export function dataFolderOf({ cell: { dataDir: root } }: CellConfig): DataFolder {
  return {
    root,
    store: join(root, "cloister.db"),
    keys: join(root, "keys"),
    models: join(root, "models"),
    locks: join(root, "locks"),
    address: join(root, "address"),
  };
}
