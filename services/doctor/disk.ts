import { constants, existsSync } from "node:fs";
import { access, statfs } from "node:fs/promises";
import { dirname } from "node:path";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { hasRoom } from "../store/room.ts";
import { fail, ok, type Verdict, warn } from "./finding.ts";

const gigabyte = 2 ** 30;

/** Linux's numbers for NFS, SMB, SMB2 and CIFS, and for tmpfs. */
const networkTypes = [0x6969, 0x517b, 0xfe534d42, 0xff534d42];
const memoryType = 0x01021994;

export async function examineDisk(config: CellConfig): Promise<Verdict> {
  const { root, store, locks } = dataFolderOf(config);
  let folder = root;
  while (!existsSync(folder)) folder = dirname(folder);
  // A command or a copy that ran as root leaves its own files in the cell's folder.
  for (const path of [folder, locks, ...(config.store ? [] : [store, `${store}-wal`, `${store}-shm`])])
    await access(path, constants.W_OK).catch(({ code }: NodeJS.ErrnoException) => {
      if (code !== "ENOENT") throw new Error(`This user cannot write to ${path} (${code}).`);
    });
  const { bavail, bsize, type } = await statfs(folder);
  const free = `${root} has ${((bavail * bsize) / gigabyte).toFixed(1)} GB free.`;
  const [makeRoom, move] = ["Free some space, or grow the volume.", "Move cell.dataDir to a local disk."];
  if (!(await hasRoom(folder))) return fail(`${root} is full, so no turn can be recorded.`, makeRoom);
  if (!config.store && networkTypes.includes(type))
    return fail(`${root} is on a network share, where SQLite's locks do not hold.`, move);
  if (!config.store && type === memoryType) return warn(`${root} is in memory, so a reboot loses the log.`, move);
  return bavail * bsize < gigabyte ? warn(free, makeRoom) : ok(free);
}
