import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Watch } from "./progress.ts";

/** Returns the SHA-256 of the bytes written, which a source that changes meanwhile cannot falsify. */
export async function copyHashing(from: string, to: string, watch: Watch): Promise<string> {
  const totalBytes = (await stat(from)).size;
  const hash = createHash("sha256");
  let doneBytes = 0;
  await mkdir(dirname(to), { recursive: true });
  await pipeline(
    createReadStream(from, { highWaterMark: 1 << 20 }),
    async function* (chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
      for await (const chunk of chunks) {
        hash.update(chunk);
        doneBytes += chunk.length;
        watch.onProgress?.({ step: "copy", file: basename(from), doneBytes, totalBytes });
        yield chunk;
      }
    },
    createWriteStream(to, { flush: true }),
    { signal: watch.signal },
  );
  return hash.digest("hex");
}
