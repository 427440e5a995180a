import { randomUUID } from "node:crypto";
import { link, mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** Durable, private, and whole or absent. Returns false if the file was there: of two that race, the first wins. */
export function createWhole(file: string, content: string | Buffer): Promise<boolean> {
  return staged(file, content, link).then(
    () => true,
    (error: NodeJS.ErrnoException) => (error.code === "EEXIST" ? false : Promise.reject(error)),
  );
}

/** Durable and private. A reader sees the old content or the new. */
export function replaceWhole(file: string, content: string | Buffer): Promise<void> {
  return staged(file, content, rename);
}

async function staged(file: string, content: string | Buffer, place: typeof link): Promise<void> {
  const draft = join(dirname(file), `.${basename(file)}.${randomUUID()}`);
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  try {
    await writeFile(draft, content, { mode: 0o600, flush: true });
    await place(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
  if (process.platform === "win32") return;
  const folder = await open(dirname(file));
  await folder.sync().finally(() => folder.close());
}
