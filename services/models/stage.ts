import { existsSync } from "node:fs";
import { mkdir, rename, rm, rmdir, statfs } from "node:fs/promises";
import { join, resolve } from "node:path";
import { lock } from "proper-lockfile";
import { UsageError } from "../config/usage-error.ts";
import { syncFolder } from "../config/whole-file.ts";

export type Stage = {
  /** Empty at first; it becomes the bundle. */
  folder: string;
  /** Outlives a failure, so that the next pull resumes. */
  downloads: string;
};

/** A holder that was killed stops refreshing its lock, and the next one waits this long before taking over. */
const staleLockMs = 8000;

export function bundleFolder(modelsDir: string, name: string): string {
  if (!/^[a-z0-9]([\w.-]{0,98}[a-z0-9])?$/i.test(name)) {
    throw new UsageError(
      `${JSON.stringify(name)} cannot name a bundle. Use up to 100 letters and digits, with ".", "_" or "-" between them.`,
    );
  }
  return resolve(modelsDir, name);
}

/** Has `build` fill a hidden folder, and renames that into place only once it is whole and on disk. */
export async function install(
  modelsDir: string,
  name: string,
  build: (stage: Stage) => Promise<void>,
): Promise<string> {
  const target = bundleFolder(modelsDir, name);
  const work = resolve(modelsDir, `.${name}.partial`);
  try {
    await mkdir(modelsDir, { recursive: true });
    const release = await claim(work, name);
    try {
      await buildAndSwap(work, target, build);
    } finally {
      await release();
    }
  } catch (cause) {
    if (!isDiskFull(cause)) throw cause;
    throw new Error(`The disk that holds ${modelsDir} is full. Make room and run the command again.`, { cause });
  }
  return target;
}

export function isDiskFull(error: unknown): boolean {
  return ["ENOSPC", "EDQUOT"].includes((error as NodeJS.ErrnoException | undefined)?.code ?? "");
}

/** Says so now, and not after an hour of downloading, when `bytes` more will not fit. */
export async function requireRoom(folder: string, bytes: number): Promise<void> {
  const { bavail, bsize } = await statfs(folder);
  if (bytes <= bavail * bsize) return;
  const [needed, free] = [bytes, bavail * bsize].map((size) => Math.ceil(size / 1e6));
  throw new NoRoom(`The disk that holds ${folder} is too full: ${needed} MB are needed, and ${free} MB are free.`);
}

export class NoRoom extends Error {}

async function claim(work: string, name: string): Promise<() => Promise<void>> {
  const retries = { retries: staleLockMs / 500 + 4, factor: 1, minTimeout: 500 };
  try {
    return await lock(work, { realpath: false, stale: staleLockMs, update: 1000, retries });
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "ELOCKED") throw cause;
    throw new Error(`Another pull or import is writing the bundle ${name}.`, { cause });
  }
}

async function buildAndSwap(work: string, target: string, build: (stage: Stage) => Promise<void>): Promise<void> {
  const stage = { folder: join(work, "bundle"), downloads: join(work, "downloads") };
  const previous = join(work, "previous");
  // Replacing a folder takes two renames. This undoes the first when the second failed or never ran.
  const restore = async (): Promise<void> => {
    if (existsSync(previous) && !existsSync(target)) await rename(previous, target);
    for (const path of [previous, stage.folder]) await rm(path, { recursive: true, force: true });
  };
  await restore();
  try {
    await mkdir(stage.folder, { recursive: true });
    await build(stage);
    await syncFolder(stage.folder);
    if (existsSync(target)) await rename(target, previous);
    await rename(stage.folder, target);
    await syncFolder(join(target, ".."));
    await rm(stage.downloads, { recursive: true, force: true });
  } finally {
    await restore();
    if (existsSync(work) && !existsSync(stage.downloads)) await rmdir(work);
  }
}
