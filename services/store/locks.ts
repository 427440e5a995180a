import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { newId } from "./ids.ts";
import type { Store } from "./store.ts";

export type Lock = { close(): void };

/**
 * Takes a lock that the system drops however its process ends, so none is ever stale. Node.js has no file lock of its
 * own; an open SQLite transaction is one.
 */
export function tryLock(folder: string, name: string, waitMs = 0): Lock | undefined {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const file = new Sqlite(join(folder, name), { timeout: waitMs });
  try {
    file.pragma("journal_mode = MEMORY");
    return file.exec("BEGIN EXCLUSIVE");
  } catch (error) {
    file.close();
    if ((error as { code?: string }).code === "SQLITE_BUSY") return undefined;
    throw error;
  }
}

export const servingLock = "serving";

export type Owner = Lock & { id: string };

/** Marks this process as alive for as long as it may have open turns. */
export function becomeOwner(folder: string): Owner {
  const id = `owner-${newId()}`;
  // Only a sweep by another process can hold a name this new, and not for long.
  const lock = tryLock(folder, id, 5000);
  if (!lock) throw new Error(`Cannot take a lock in ${folder}.`);
  // That sweep would have removed the file, and a lock on a removed file marks nothing.
  if (!readdirSync(folder).includes(id)) {
    lock.close();
    return becomeOwner(folder);
  }
  return {
    id,
    close(): void {
      lock.close();
      rmSync(join(folder, id), { force: true });
    },
  };
}

/** Gives the turns of every dead process their receipts, and returns how many there were. */
export async function recoverCrashedTurns(store: Store, folder: string): Promise<number> {
  const owners = new Set([
    ...(await store.ownersOfOpenTurns()),
    ...readdirSync(folder).filter((name) => name !== servingLock),
  ]);
  let count = 0;
  for (const owner of owners) {
    const lock = tryLock(folder, owner);
    if (!lock) continue;
    try {
      count += await store.closeCrashedTurns(owner);
      rmSync(join(folder, owner), { force: true });
    } finally {
      lock.close();
    }
  }
  return count;
}
