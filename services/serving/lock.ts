import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { type Lock, servingLock, tryLock } from "../store/locks.ts";

export function lockForServing(config: CellConfig): Lock {
  // Replicas may share a folder, since their store is elsewhere.
  if (config.store) return { close(): void {} };
  const { locks, root } = dataFolderOf(config);
  // `cloister chat` takes the lock for an instant, to see whether a cell serves.
  const lock = tryLock(locks, servingLock, 300);
  if (!lock) throw new Error(`Another cell is already running on ${root}. Stop it, or give this one its own dataDir.`);
  return lock;
}
