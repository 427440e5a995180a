import { randomUUID } from "node:crypto";
import { link, mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

type Content = string | Buffer | AsyncIterable<Buffer>;

/** Durable, private, and whole or absent. Returns false if the file was there: of two that race, the first wins. */
export function createWhole(file: string, content: Content): Promise<boolean> {
  return staged(file, content, link).then(
    () => true,
    (error: NodeJS.ErrnoException) => (error.code === "EEXIST" ? false : Promise.reject(error)),
  );
}

/** Durable and private. A reader sees the old content or the new. */
export function replaceWhole(file: string, content: Content): Promise<void> {
  return staged(file, content, rename);
}

async function staged(file: string, content: Content, place: typeof link): Promise<void> {
  const draft = join(dirname(file), `.${basename(file)}.${randomUUID()}`);
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  try {
    await writeFile(draft, content, { mode: 0o600, flush: true });
    await place(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
  await syncFolder(dirname(file));
}

export async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}
