import { existsSync, readdirSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { sql } from "kysely";
import type { CellConfig } from "../config/cell-schema.ts";
import { type DataFolder, dataFolderOf } from "../config/data-folder.ts";
import { UsageError } from "../config/usage-error.ts";
import { loadLogKey } from "../keys/signing-keys.ts";
import { checkTree, copyTables, type Progress } from "./copy-tables.ts";
import { type Lock, servingLock, tryLock } from "./locks.ts";
import { type Leaf, Log } from "./log.ts";
import { cannotOpen } from "./outage.ts";
import { hasHead, hasLeaf, openPostgres } from "./postgres.ts";
import { postgresPlaceOf } from "./postgres-place.ts";
import type { Patience } from "./postgres-pool.ts";
import { readSeal, sealOf, writeSeal } from "./seal.ts";
import { openSqlite } from "./sqlite.ts";
import type { Database } from "./tables.ts";
import { closeCrashedTurns, ownersOfOpenTurns } from "./turns.ts";

/** Counting a large table, in either store, takes longer than any step of a turn. */
export const moving: Patience = { idleMs: 600_000, lockMs: 30_000, statementMs: 600_000, silenceMs: 610_000 };

/** `receipt` is the id of the `store.migrate` leaf, and `root` that of the tree as it was copied. */
export type Moved = { receipt: string } & (
  | { alreadyDone: true }
  | { alreadyDone: false; tables: Record<string, number>; root: string; crashedTurns: number }
);

/** Moves a cell's store from SQLite to PostgreSQL. Killed at any point, it can be run again. */
export async function moveStore(config: CellConfig, onProgress: Progress): Promise<Moved> {
  if (!config.store)
    throw new UsageError("cell.yaml names no store to move to. Add `store: { postgresEnv, redisEnv }`.");
  const [place, folder] = [postgresPlaceOf(config.store), dataFolderOf(config)];
  if (!existsSync(folder.store)) throw new Error(`There is nothing to move: ${folder.store} does not exist.`);
  const log = new Log(config.cell.id, await loadLogKey(config));
  const lock = lockOutCell(folder);
  let source: Sqlite.Database | undefined;
  let target: Database | undefined;
  try {
    // Brings its tables up to date.
    if (!readSeal(folder.store)) await (await openSqlite(folder.store)).destroy();
    target = await openPostgres(place, moving).catch((error: unknown) => {
      throw cannotOpen(place, error);
    });
    source = new Sqlite(folder.store, { timeout: 10_000 });
    return await move({ source, target, log, onProgress }).catch(({ message }: Error) => {
      throw new Error(`Cannot move ${folder.store} to ${place.variable}: ${message}.`);
    });
  } finally {
    source?.close();
    await target?.destroy();
    lock.close();
  }
}

export function lockOutCell({ locks, root }: DataFolder): Lock {
  const serving = tryLock(locks, servingLock, 300);
  const isFree = (name: string): boolean => {
    const lock = tryLock(locks, name);
    lock?.close();
    return lock !== undefined;
  };
  if (serving && readdirSync(locks).every((name) => name === servingLock || isFree(name))) return serving;
  serving?.close();
  throw new Error(`A cell or a chat is running on ${root}. Stop it first.`);
}

type Move = { source: Sqlite.Database; target: Database; log: Log; onProgress: Progress };

async function move({ source, target, log, onProgress }: Move): Promise<Moved> {
  source.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; BEGIN IMMEDIATE");
  const moved = await target.transaction().execute(async (transaction): Promise<Moved> => {
    // Waits out a replica that is starting a log, and an earlier run whose commit is under way.
    await sql`lock table log_head in exclusive mode`.execute(transaction);
    const seal = sealOf(source);
    if (seal && (await hasLeaf(transaction, seal.leaf))) return { receipt: seal.leaf, alreadyDone: true };
    if (seal?.done) throw new Error("it was moved to another database, and a second copy would fork its log");
    if (await hasHead(transaction)) throw new Error("that database holds a log already");

    const tables = await copyTables(source, transaction, onProgress);
    await log.claim(transaction);
    const root = await checkTree(transaction);
    const crashed: Leaf[] = [];
    for (const owner of await ownersOfOpenTurns(transaction))
      crashed.push(...(await closeCrashedTurns(transaction, owner)));
    const sha256 = Buffer.from(root, "base64").toString("hex");
    const leaf = log.actionLeaf({ action: "store.migrate", name: "store", sha256 });
    await log.commit(transaction, async () => [...crashed, leaf]);
    writeSeal(source, { leaf: leaf.id, done: false });
    source.exec("COMMIT");
    return { receipt: leaf.id, alreadyDone: false, tables, root, crashedTurns: crashed.length };
  });
  if (source.inTransaction) source.exec("COMMIT");
  writeSeal(source, { leaf: moved.receipt, done: true });
  return moved;
}
