import { opendir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { copyHashing } from "../copy.ts";
import { sha256OfFile } from "../digest.ts";
import type { FileRecord, Origin } from "../manifest.ts";
import type { Watch } from "../progress.ts";
import { requireRoom } from "../stage.ts";
import type { LocalRef } from "./ref.ts";
import { maxSourceFiles, type Source } from "./source.ts";

/** Links are followed here, because the Hugging Face cache is made of them. */
export async function openLocalSource({ folder, name }: LocalRef, watch: Watch): Promise<Source> {
  const sizes = await listModelFiles(folder);
  const files: FileRecord[] = [];
  const record = (path: string, sha256: string): FileRecord => {
    const file = { path, sizeBytes: sizes.get(path) ?? 0, sha256 };
    files.push(file);
    return file;
  };
  return {
    label: folder,
    sizes,
    async fetch(paths: string[]): Promise<string[]> {
      for (const path of paths) record(path, await sha256OfFile(join(folder, path), watch));
      return paths.map((path) => join(folder, path));
    },
    async place(destinations: Map<string, string>): Promise<FileRecord[]> {
      const placed: FileRecord[] = [];
      for (const [path, destination] of destinations) {
        await requireRoom(dirname(destination), sizes.get(path) ?? 0);
        placed.push(record(path, await copyHashing(join(folder, path), destination, watch)));
      }
      return placed;
    },
    origin: (): Origin => ({ ref: `file:${name}`, files }),
    close: (): Promise<void> => Promise.resolve(),
  };
}

/** Does not descend, since a GGUF file may lie in a home folder. Only the pooling settings live further down. */
async function listModelFiles(folder: string): Promise<Map<string, number>> {
  const paths = ["1_Pooling/config.json"];
  for await (const { name } of await opendir(folder)) {
    if (/\.(gguf|safetensors|json|jinja)$/i.test(name)) paths.push(name);
    if (paths.length > maxSourceFiles) throw new Error(`${folder} holds more than ${maxSourceFiles} model files.`);
  }
  const sizes = new Map<string, number>();
  for (const path of paths) {
    const info = await stat(join(folder, path)).catch(() => undefined);
    if (info?.isFile()) sizes.set(path, info.size);
  }
  return sizes;
}
