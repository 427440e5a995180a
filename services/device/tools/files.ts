import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { open, opendir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { isPlainName, type OpenFolder, Refusal } from "./confinement.ts";

const maxFileMb = 16;
export const maxEntries = 10_000;

export type Entry = { name: string; isFolder: boolean; bytes: number };

/** Only what the tools may reach, in order of name. */
export async function entriesOf(folder: OpenFolder): Promise<Entry[]> {
  const entries: Entry[] = [];
  let seen = 0;
  for await (const { name } of await opendir(folder.path)) {
    if (++seen > maxEntries) throw new Refusal(`The folder has more than ${maxEntries} entries.`);
    const stats = isPlainName(name) && (await folder.inspect(name).catch(() => undefined));
    if (stats) entries.push({ name, isFolder: stats.isDirectory(), bytes: Number(stats.size) });
  }
  return entries.sort((one, other) => (one.name < other.name ? -1 : 1));
}

/** What is appended after it was opened is not read. */
export async function readText(folder: OpenFolder, name: string): Promise<string> {
  const handle = await folder.open(name, "file");
  try {
    const { size } = await handle.stat();
    if (size > maxFileMb * 2 ** 20) throw new Refusal(`It is larger than ${maxFileMb} MB.`);
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(size), 0, size, 0);
    const bytes = buffer.subarray(0, bytesRead);
    if (!isUtf8(bytes) || bytes.includes(0)) throw new Refusal("It is not UTF-8 text.");
    return new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
  } finally {
    await handle.close();
  }
}

/** A reader, or a restart after a power cut, finds the old text or the new. It is durable once this resolves. */
export async function writeText(folder: OpenFolder, name: string, text: string): Promise<void> {
  const old = await folder.inspect(name).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
  });
  if (old?.isDirectory()) throw new Refusal(`${name} is a folder.`);
  if (old && (old.mode & 0o111n || !(old.mode & 0o200n))) throw new Refusal(`${name} is a program, or is read-only.`);
  const draft = join(folder.path, `.cloister-${randomUUID()}`);
  const handle = await open(draft, "wx", old ? Number(old.mode & 0o666n) : 0o600);
  try {
    await handle.writeFile(text);
    await handle.sync();
    await rename(draft, join(folder.path, name));
  } finally {
    await handle.close();
    await rm(draft, { force: true });
  }
  if (process.platform !== "win32") await folder.handle.sync();
}
