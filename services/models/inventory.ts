import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Purpose } from "../../cells/turn/model.ts";
import { openBundle } from "./bundle.ts";
import type { Shelf } from "./shelf.ts";

/** What an untrusted bundle says about itself is not reported, since nothing vouches for it. */
export type Entry =
  | { name: string; trusted: false; problem: string }
  | {
      name: string;
      trusted: true;
      purpose: Purpose;
      sizeBytes: number;
      digest: string;
      source: string | null;
      revision: string | null;
    };

export async function inventory({ modelsDir, trusted }: Pick<Shelf, "modelsDir" | "trusted">): Promise<Entry[]> {
  const found = existsSync(modelsDir) ? await readdir(modelsDir, { withFileTypes: true }) : [];
  const names = found.filter((entry) => !entry.isFile() && !entry.name.startsWith(".")).map((entry) => entry.name);
  const entries: Entry[] = [];
  for (const name of names.sort()) {
    try {
      const { purpose, sizeBytes, digest, source } = await openBundle(join(modelsDir, name), trusted);
      entries.push({
        name,
        trusted: true,
        purpose,
        sizeBytes,
        digest,
        source: source?.ref ?? null,
        revision: source?.revision ?? null,
      });
    } catch (error) {
      entries.push({ name, trusted: false, problem: (error as Error).message });
    }
  }
  return entries;
}
