import { readdir, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { formatOfName } from "../../../cells/documents/limits.ts";
import { UsageError } from "../../config/usage-error.ts";

export type Found = { files: { path: string; name: string }[]; skipped: number };

const maxFiles = 100_000;

/** A file is named by its own name, and one in a folder by its path from that folder's name on. */
export async function filesUnder(paths: string[]): Promise<Found> {
  const found: Found = { files: [], skipped: 0 };
  for (const path of paths) {
    const kind = await stat(path).catch(({ code, message }: NodeJS.ErrnoException) => {
      throw new UsageError(`Cannot read ${path}: ${code === "ENOENT" ? "there is no such file or folder" : message}.`);
    });
    const name = basename(resolve(path));
    if (kind.isDirectory()) await walk(path, name, found);
    else if (kind.isFile()) found.files.push({ path, name });
    else throw new UsageError(`Cannot read ${path}: it is neither a file nor a folder.`);
  }
  const byName = new Map<string, string>();
  for (const { path, name } of found.files) {
    const other = byName.get(name.normalize("NFC")) ?? path;
    if (resolve(other) !== resolve(path))
      throw new UsageError(`${other} and ${path} would both be named ${name}. Add a folder that holds both.`);
    byName.set(name.normalize("NFC"), path);
  }
  return found;
}

/** Leaves out hidden files, Word's lock files, and links, which may lead out of the folder. */
async function walk(folder: string, prefix: string, found: Found): Promise<void> {
  const entries = await readdir(folder, { withFileTypes: true });
  for (const entry of entries.sort((one, other) => one.name.localeCompare(other.name))) {
    if (/^(\.|~\$)/.test(entry.name)) continue;
    const [path, name] = [join(folder, entry.name), `${prefix}/${entry.name}`];
    if (entry.isDirectory()) await walk(path, name, found);
    else if (entry.isFile() && formatOfName(name)) found.files.push({ path, name });
    else found.skipped++;
    if (found.files.length > maxFiles) throw new UsageError(`Add at most ${maxFiles} files at a time.`);
  }
}
