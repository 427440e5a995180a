import { createHash, type Hash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import type { Watch } from "./progress.ts";

const chunkBytes = 1 << 20;

export function sha256(bytes: Uint8Array | string): string {
  return createHash("sha256").update(bytes).digest("hex");
}

export async function sha256OfFile(path: string, watch: Watch = {}): Promise<string> {
  const hash = createHash("sha256");
  await feedFile(path, [hash], watch);
  return hash.digest("hex");
}

/** Streams a file through several hashes in one pass. */
export async function feedFile(path: string, hashes: Hash[], watch: Watch, file = basename(path)): Promise<void> {
  const totalBytes = (await stat(path)).size;
  let doneBytes = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: chunkBytes, signal: watch.signal })) {
    for (const hash of hashes) hash.update(chunk);
    doneBytes += chunk.length;
    watch.onProgress?.({ step: "check", file, doneBytes, totalBytes });
  }
}
