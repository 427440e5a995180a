import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { CellConfig } from "../config/cell-schema.ts";
import { loadConfig } from "../config/load.ts";
import { UsageError } from "../config/usage-error.ts";

export type CellOption = { config?: string | undefined };

export function homeFolder(): string {
  return resolve(process.env.CLOISTER_HOME || join(homedir(), ".cloister"));
}

const pointer = (): string => join(homeFolder(), "last-cell");

/** Makes this the cell that commands act on without `--config`. Returns false where the home folder is read-only. */
export async function rememberCell(file: string): Promise<boolean> {
  try {
    await mkdir(homeFolder(), { recursive: true, mode: 0o700 });
    await writeFile(pointer(), file);
    return true;
  } catch {
    return false;
  }
}

export async function configOf({ config }: CellOption): Promise<CellConfig> {
  if (config !== undefined) return loadConfig(config);
  if (!existsSync(pointer()))
    throw new UsageError("There is no cell yet. Run `cloister up`, or name one with --config FILE.");
  return loadConfig((await readFile(pointer(), "utf8")).trim());
}
