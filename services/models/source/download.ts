import { createHash } from "node:crypto";
import { createWriteStream, statSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { feedFile } from "../digest.ts";
import type { Watch } from "../progress.ts";
import { type HubClient, HubError } from "./hub-client.ts";

/** The hub lists a SHA-256 for a large file, and only git's object id for a small one. */
export type RemoteFile = {
  path: string;
  url: string;
  sizeBytes: number;
  digest: { kind: "sha256" | "git"; hex: string };
};

export function bytesOnDisk(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** Completes `target` from wherever an earlier attempt stopped, checks it, and returns its SHA-256. */
export async function download(client: HubClient, file: RemoteFile, target: string, watch: Watch): Promise<string> {
  const resumed = bytesOnDisk(target) > 0;
  await writeFile(target, "", { flag: "a" });
  let furthest = bytesOnDisk(target);
  await client.persist(
    () => append(client, file, target, watch),
    () => {
      const before = furthest;
      furthest = Math.max(furthest, bytesOnDisk(target));
      return furthest > before;
    },
  );

  const content = createHash("sha256");
  const blob = createHash("sha1").update(`blob ${file.sizeBytes}\0`);
  await feedFile(target, file.digest.kind === "git" ? [content, blob] : [content], watch, file.path);
  const sha256 = content.digest("hex");
  if ((file.digest.kind === "git" ? blob.digest("hex") : sha256) === file.digest.hex) return sha256;

  await rm(target);
  // The fault may lie in what an earlier run left behind, say after a power cut.
  if (resumed) return download(client, file, target, watch);
  throw new HubError(`${file.path} does not match the digest that the hub lists for it, and was discarded.`, false);
}

async function append(client: HubClient, file: RemoteFile, target: string, watch: Watch): Promise<void> {
  const offset = bytesOnDisk(target);
  if (offset >= file.sizeBytes) return;
  const response = await client.stream(file.url, offset);
  // A server that knows no ranges sends the whole file again.
  let doneBytes = response.status === 206 ? offset : 0;
  const flags = doneBytes > 0 ? "a" : "w";
  let fault: unknown;
  // A network fault ends the stream in good order, so that every byte received is in the file before a retry.
  async function* received(): AsyncIterable<Uint8Array> {
    try {
      for await (const chunk of response.body ?? []) {
        doneBytes += chunk.length;
        if (doneBytes > file.sizeBytes) throw new HubError(`${file.path} is longer than the hub lists it.`, false);
        yield chunk;
        watch.onProgress?.({ step: "download", file: file.path, doneBytes, totalBytes: file.sizeBytes });
      }
    } catch (error) {
      fault = error;
    }
  }
  await pipeline(received, createWriteStream(target, { flags, flush: true, highWaterMark: 1 << 20 }));
  if (fault) throw fault;
  if (doneBytes < file.sizeBytes)
    throw new HubError(`${file.path} ended after ${doneBytes} of ${file.sizeBytes} bytes.`, true);
}
