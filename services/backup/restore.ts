import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { UsageError } from "../config/usage-error.ts";
import { createWhole } from "../config/whole-file.ts";
import { tryLock } from "../store/locks.ts";
import { lockOutCell } from "../store/move.ts";
import { placeOf } from "./back-up.ts";
import { type Carried, carryForward } from "./carry.ts";
import { closeFences, liftFences } from "./custody.ts";
import { type Draft, type Lines, readDraft } from "./draft.ts";
import { descentOf, openEpoch } from "./epoch.ts";
import type { Header } from "./format.ts";
import { installInFile, installInPostgres, requireUnused, setAside } from "./install.ts";
import { KeyFolder } from "./key-folder.ts";
import type { Keyring } from "./keyring.ts";
import { openReplaced, type Readable, type Replaced } from "./replaced.ts";
import { type Settled, settle } from "./settle.ts";
import { isNewer, nameOf } from "./snapshot.ts";
import { bytesOf, headerOf } from "./write.ts";

/** `newKeys` is a folder for the keys, in place of the cell's own. */
export type Wishes = { otherLog: boolean; newKeys?: string | undefined; confirm(question: string): Promise<void> };

export type Restored = Settled & {
  header: Header;
  epoch: number;
  receipt: string;
  logKey: string;
  /** Null where there was no store of this log to carry them from. */
  carried: Carried | null;
  /** Where what it replaced is now. */
  kept: string | null;
  /** Tables of a newer Cloister that stay in PostgreSQL. */
  strayTables: string[];
};

/** Reads the whole backup as a restore would, and changes nothing. The cell may be serving. */
export function checkBackup(config: CellConfig, lines: Lines): Promise<Header> {
  return withDraft(config, lines, async ({ header }) => header);
}

/** Cut off at any point, it leaves the old store or the new one, with its key. */
export async function restore(config: CellConfig, lines: Lines, wishes: Wishes): Promise<Restored> {
  const folder = dataFolderOf(config);
  const serving = lockOutCell(folder);
  return withDraft(config, lines, async (draft) => {
    const replaced = await openReplaced(config, draft);
    try {
      const keys = await KeyFolder.open(config.cell.id, folder.keys, wishes.newKeys);
      return await replace(config, draft, replaced, keys, wishes).finally(() => keys.close());
    } finally {
      if (replaced.kind === "readable") await replaced.snapshot.close();
    }
  }).finally(() => serving.close());
}

async function withDraft<Result>(
  config: CellConfig,
  lines: Lines,
  use: (draft: Draft) => Promise<Result>,
): Promise<Result> {
  const folder = join(config.cell.dataDir, "restoring");
  const lock = tryLock(folder, "lock");
  if (!lock) throw new Error("Another command is reading a backup into this cell's folder.");
  const file = join(folder, "draft.db");
  const clear = async (): Promise<void> => {
    for (const end of ["", "-wal", "-shm", "-journal"]) await rm(file + end, { force: true });
  };
  try {
    await clear();
    const draft = await readDraft(lines, config.cell.id, file).catch((error: Error) => {
      if (error instanceof UsageError) throw error;
      throw new Error(`Cannot use this backup: ${error.message.replace(/\.$/, "")}. Nothing was changed.`);
    });
    return await use(draft).finally(() => draft.db.destroy());
  } finally {
    await clear();
    lock.close();
  }
}

async function replace(
  config: CellConfig,
  draft: Draft,
  replaced: Replaced,
  keys: KeyFolder,
  wishes: Wishes,
): Promise<Restored> {
  const [{ header, db }, folder, place] = [draft, dataFolderOf(config), placeOf(config)];
  const readable = replaced.kind === "readable" ? replaced : undefined;
  const keyring = keys.keyringWith(header);
  const descent = await descentOf(draft, readable, keyring, keys.heldKey());
  if (descent.isOtherLog && !wishes.otherLog) {
    throw new UsageError(
      `The store or the keys here are of another log than the backup's, whose key is ${header.logKey}. If that is your cell's key, and this is a new install, pass --other-log.`,
    );
  }
  if (replaced.kind !== "none") await wishes.confirm(questionOf(replaced, header));

  const epoch = await openEpoch(draft, descent);
  const later = descent.isOtherLog ? undefined : readable?.later;
  const custody = await liftFences(db);
  const settled = await settle(db, epoch.log);
  const carried = later ? await carryForward(db, epoch.log, later) : null;
  await closeFences(db, custody, later?.custody);
  await db.destroy();

  const aside = join(folder.root, "replaced", new Date().toISOString().replace(/[-:]/g, ""));
  const copied = readable && (await keep(readable, header.cell, keyring, aside)) ? readable : undefined;
  await readable?.snapshot.close();
  if (copied && "file" in copied.place) requireUnused(folder.store, copied.snapshot.head.checkpoint);
  else if (existsSync(folder.store)) await setAside(folder.store, aside);
  if (readable) await keys.takeUp(readable.snapshot.head.verifier_key);
  await keys.stage(header, epoch.pem, descent.isOtherLog ? aside : undefined);

  let strayTables: string[] = [];
  if ("file" in place) await installInFile(draft.file, place.file);
  else {
    const seen = readable && !("file" in readable.place) ? readable.snapshot : undefined;
    const unknown = await installInPostgres(draft.file, place, seen?.head.checkpoint);
    if (seen && isNewer(seen.migrations)) strayTables = unknown;
    await rm(folder.store, { force: true });
  }
  const logKey = epoch.log.verifierKey;
  await keys.takeUp(logKey);
  const kept = existsSync(aside) ? aside : null;
  return { header, epoch: epoch.number, receipt: epoch.receipt, logKey, ...settled, carried, kept, strayTables };
}

function questionOf(replaced: Exclude<Replaced, { kind: "none" }>, { leaves, takenAtMs }: Header): string {
  const backup = `the backup of ${new Date(takenAtMs).toISOString()}, which has ${leaves} leaves`;
  return replaced.kind === "readable"
    ? `Replace ${nameOf(replaced.place)}, which has ${replaced.snapshot.head.size} leaves, with ${backup}?`
    : `The store here cannot be used (${replaced.why}). Replace it with ${backup}?`;
}

/** As a backup without keys, so that restoring it undoes this. False for a SQLite file that must be kept as it is. */
async function keep({ place, snapshot }: Readable, cell: string, keyring: Keyring, aside: string): Promise<boolean> {
  try {
    const pem = keyring.get(snapshot.head.verifier_key);
    if (!pem) throw new Error("its key is not here");
    return await createWhole(join(aside, "store.backup"), bytesOf(headerOf(cell, snapshot, {}), snapshot, pem));
  } catch (error) {
    if ("file" in place) return false;
    throw new Error(
      `Cannot keep a copy of ${nameOf(place)}: ${(error as Error).message}. Restore into an empty database.`,
    );
  }
}
