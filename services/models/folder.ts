import { lstat, opendir } from "node:fs/promises";
import { join } from "node:path";
import { maxBundleFiles, signatureFile } from "./signature.ts";

/** The size of every file that a signature has to cover, by its path inside the folder. Links are refused. */
export async function listFolder(folder: string, ignored: string[]): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  const prefixes = [""];
  for (const prefix of prefixes) {
    for await (const entry of await opendir(join(folder, prefix))) {
      const name = prefix + entry.name;
      if (name === signatureFile || ignored.includes(name)) continue;
      const path = join(folder, name);
      const info = await lstat(path);
      if (info.isDirectory()) prefixes.push(`${name}/`);
      else if (info.isFile()) sizes.set(name, info.size);
      else throw new Error(`${path} is a link or a device; a bundle holds only plain files.`);
      if (sizes.size + prefixes.length > maxBundleFiles) {
        throw new Error(`${folder} holds more than ${maxBundleFiles} entries, the limit for a bundle.`);
      }
    }
  }
  return sizes;
}
