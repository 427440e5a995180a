import { createPrivateKey } from "node:crypto";
import { existsSync } from "node:fs";
import { open, readFile, rm } from "node:fs/promises";
import type { Succession } from "../../cells/proof/succession.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { createWhole, replaceWhole } from "../config/whole-file.ts";
import { type Lock, tryLock } from "../store/locks.ts";
import { Log } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { logKeyFiles, successorOf } from "./log-key-files.ts";

const lockName = "rotation";

export function lockKeys(keys: string): Lock {
  const lock = tryLock(keys, lockName, 10_000);
  if (!lock) throw new Error("Another command is rotating this cell's log key.");
  return lock;
}

/** The new key is on disk before the log names it, and the old one goes only after. So a crash loses neither. */
export async function rotateLogKey(config: CellConfig, store: Store): Promise<Succession> {
  const { keys } = dataFolderOf(config);
  const { current, next } = logKeyFiles(keys);
  const lock = lockKeys(keys);
  try {
    await retire(config.cell.id, keys, store);
    // One that is there already is kept, since a commit that names it may still be under way.
    await createWhole(next, successorOf(await readFile(current, "utf8")));
    const succession = await store.rotateLog(createPrivateKey(await readFile(next)));
    await retire(config.cell.id, keys, store);
    return succession;
  } finally {
    lock.close();
  }
}

/** Ends a rotation that was cut off after its commit. */
export async function finishRotation(config: CellConfig, store: Store): Promise<void> {
  const { keys } = dataFolderOf(config);
  const lock = existsSync(logKeyFiles(keys).next) && tryLock(keys, lockName);
  if (lock) await retire(config.cell.id, keys, store).finally(() => lock.close());
}

/** If the log names the next key, puts it in the old one's place and overwrites the old one's bytes. */
export async function retire(cell: string, keys: string, store: Pick<Store, "verifierKey">): Promise<void> {
  const { current, next } = logKeyFiles(keys);
  if (!existsSync(next)) return;
  const pem = await readFile(next, "utf8");
  if (new Log(cell, createPrivateKey(pem)).verifierKey !== (await store.verifierKey())) return;
  const old = await open(current, "r+");
  try {
    await replaceWhole(current, pem);
    await old.writeFile(Buffer.alloc((await old.stat()).size));
    await old.sync();
  } finally {
    await old.close();
  }
  await rm(next);
}
