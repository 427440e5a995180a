import { mkdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { listFiles, modelInfo } from "@huggingface/hub";
import { z } from "zod";
import { sha256 } from "../digest.ts";
import { parseValue } from "../json.ts";
import type { FileRecord, Origin } from "../manifest.ts";
import type { Watch } from "../progress.ts";
import { requireRoom } from "../stage.ts";
import { bytesOnDisk, download, type RemoteFile } from "./download.ts";
import { createHubClient, type HubClient, HubError } from "./hub-client.ts";
import type { HubRef } from "./ref.ts";
import { maxSourceFiles, type Source } from "./source.ts";

type Listing = { revision: string; files: Map<string, RemoteFile> };

const infoSchema = z.object({ sha: z.string().regex(/^\w{7,64}$/) });
const entrySchema = z.object({
  path: z
    .string()
    .max(1024)
    .regex(/^[^\\\p{Cc}]+$/u),
  size: z.int().nonnegative(),
  oid: z.string().default(""),
  lfs: z.object({ oid: z.string(), size: z.int().nonnegative() }).nullish(),
});

/** One commit of a repository: a push during the pull cannot mix two versions. */
export async function openHubSource(
  ref: HubRef,
  downloads: string,
  env: NodeJS.ProcessEnv,
  watch: Watch,
): Promise<Source> {
  const client = createHubClient(ref.repo, env, watch.signal);
  const { revision, files } = await client
    .persist(() => list(client, ref))
    .catch(async (cause) => {
      await client.close();
      if (cause instanceof HubError) throw cause;
      throw new HubError(`${client.endpoint} gave no usable listing of ${ref.repo}: ${cause.message}`, false, {
        cause,
      });
    });
  const used: FileRecord[] = [];

  // Named by content, so that a partial file is only ever continued with the same bytes.
  const targetOf = (file: RemoteFile): string => join(downloads, sha256(`${file.digest.hex} ${file.path}`));

  async function get(paths: string[]): Promise<{ record: FileRecord; target: string }[]> {
    const wanted = paths.map((path) => {
      const file = files.get(path);
      if (!file) throw new Error(`${ref.repo} has no ${path}.`);
      return { file, target: targetOf(file) };
    });
    await mkdir(downloads, { recursive: true });
    await requireRoom(
      downloads,
      wanted.reduce((sum, { file, target }) => sum + file.sizeBytes - bytesOnDisk(target), 0),
    );
    const got = [];
    for (const { file, target } of wanted) {
      const record = {
        path: file.path,
        sizeBytes: file.sizeBytes,
        sha256: await download(client, file, target, watch),
      };
      used.push(record);
      got.push({ record, target });
    }
    return got;
  }

  return {
    label: ref.repo,
    sizes: new Map([...files].map(([path, file]) => [path, file.sizeBytes])),
    fetch: async (paths: string[]): Promise<string[]> => (await get(paths)).map(({ target }) => target),
    async place(destinations: Map<string, string>): Promise<FileRecord[]> {
      const got = await get([...destinations.keys()]);
      for (const { record, target } of got) await rename(target, destinations.get(record.path) as string);
      return got.map(({ record }) => record);
    },
    origin: (): Origin => ({ ref: `hf:${ref.repo}`, revision, files: used }),
    close: client.close,
  };
}

async function list(client: HubClient, ref: HubRef): Promise<Listing> {
  const hub = { hubUrl: client.endpoint, fetch: client.ask as typeof fetch };
  const info = await modelInfo({ ...hub, name: ref.repo, revision: ref.revision, additionalFields: ["sha"] });
  const revision = parseValue("the revision", info, infoSchema).sha;
  const files = new Map<string, RemoteFile>();
  let entries = 0;
  for await (const entry of listFiles({ ...hub, repo: { type: "model", name: ref.repo }, revision, recursive: true })) {
    if (++entries > maxSourceFiles) throw new Error(`it has more than ${maxSourceFiles} files.`);
    if (entry.type !== "file") continue;
    const { path, size, oid, lfs } = parseValue("a file", entry, entrySchema);
    files.set(path, {
      path,
      url: `${client.endpoint}/${ref.repo}/resolve/${revision}/${path.split("/").map(encodeURIComponent).join("/")}`,
      sizeBytes: lfs?.size ?? size,
      digest: lfs ? { kind: "sha256", hex: lfs.oid } : { kind: "git", hex: oid },
    });
  }
  return { revision, files };
}
