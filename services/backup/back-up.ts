import { existsSync } from "node:fs";
import type { Readable } from "node:stream";
import { originOf } from "../../cells/proof/checkpoint.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { UsageError } from "../config/usage-error.ts";
import { newerStore } from "../store/fence.ts";
import { postgresPlaceOf } from "../store/postgres-place.ts";
import { readSeal } from "../store/seal.ts";
import type { Header } from "./format.ts";
import { keyFilesOf, keyringOf } from "./keyring.ts";
import { isNewer, nameOf, openSnapshot, type Place, type Snapshot } from "./snapshot.ts";
import { bytesOf, headerOf } from "./write.ts";

export function placeOf(config: CellConfig): Place {
  return config.store ? postgresPlaceOf(config.store) : { file: dataFolderOf(config).store };
}

export function requireOwnLog({ head }: Snapshot, place: Place, cell: string): void {
  const [origin] = head.verifier_key.split("+");
  if (origin !== originOf(cell))
    throw new UsageError(`The log in ${nameOf(place)} is ${origin}, and cell.id is ${cell}.`);
}

/** Hands `deliver` the bytes of one consistent snapshot. It writes nothing to the store, and the cell may be serving. */
export async function backUp(
  config: CellConfig,
  withKeys: boolean,
  deliver: (bytes: Readable) => Promise<void>,
): Promise<Header> {
  const [place, { keys }, cell] = [placeOf(config), dataFolderOf(config), config.cell.id];
  // Before and after, since the key may be rotated in between.
  const before = keyringOf(cell, keys).values();
  const snapshot = await snapshotOf(place);
  try {
    requireOwnLog(snapshot, place, cell);
    if (isNewer(snapshot.migrations)) throw new Error(`Cannot back up ${nameOf(place)}: ${newerStore}.`);
    const pem = keyringOf(cell, keys, ...before).get(snapshot.head.verifier_key);
    if (!pem) throw new Error(`The key that signs the log is not in ${keys}.`);
    const header = headerOf(cell, snapshot, withKeys ? keyFilesOf(keys, pem) : {});
    await deliver(bytesOf(header, snapshot, pem));
    return header;
  } finally {
    await snapshot.close();
  }
}

async function snapshotOf(place: Place): Promise<Snapshot> {
  if ("file" in place && readSeal(place.file))
    throw new UsageError(`The log has moved from ${place.file} to PostgreSQL. Name that store in cell.yaml.`);
  const absent = "file" in place && !existsSync(place.file);
  const snapshot = absent
    ? undefined
    : await openSnapshot(place).catch(({ message }: Error) => {
        throw new Error(`Cannot back up ${nameOf(place)}: ${message}.`);
      });
  if (!snapshot) throw new Error(`There is nothing to back up: ${nameOf(place)} holds no log.`);
  return snapshot;
}
