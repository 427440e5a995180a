import { createHash, type Hash } from "node:crypto";
import { open } from "node:fs/promises";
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
  const handle = await open(path);
  try {
    // One buffer for all: a stream's new one for each chunk has the collector take longer than the hash.
    const [buffer, totalBytes] = [Buffer.allocUnsafe(chunkBytes), (await handle.stat()).size];
    for (let doneBytes = 0; ; ) {
      watch.signal?.throwIfAborted();
      const { bytesRead } = await handle.read(buffer);
      if (bytesRead === 0) return;
      for (const hash of hashes) hash.update(buffer.subarray(0, bytesRead));
      doneBytes += bytesRead;
      watch.onProgress?.({ step: "check", file, doneBytes, totalBytes });
    }
  } finally {
    await handle.close();
  }
}
