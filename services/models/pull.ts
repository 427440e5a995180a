import { createPublicKey, type KeyObject } from "node:crypto";
import { rm } from "node:fs/promises";
import { join, posix } from "node:path";
import { type Bundle, openBundle } from "./bundle.ts";
import { convert } from "./convert/convert.ts";
import type { GgufSet } from "./gguf-sets.ts";
import type { FileRecord } from "./manifest.ts";
import type { Watch } from "./progress.ts";
import { seal } from "./sign.ts";
import { choose } from "./source/choose.ts";
import { openHubSource } from "./source/hub.ts";
import { HubError } from "./source/hub-client.ts";
import { openLocalSource } from "./source/local.ts";
import { parseRef, type Ref } from "./source/ref.ts";
import type { Source } from "./source/source.ts";
import { install, isDiskFull, NoRoom, type Stage } from "./stage.ts";

export type PullRequest = Watch & {
  /** `hf:owner/repo[@revision][:quant]`, a GGUF file, or a folder. */
  ref: string;
  name: string;
  modelsDir: string;
  signingKey: KeyObject;
  /** Supplies `HF_TOKEN`, `HF_ENDPOINT` and the proxy variables. */
  env?: NodeJS.ProcessEnv | undefined;
};

/** Gets a model and signs it as `<modelsDir>/<name>`. A bundle of that name is replaced only on success. */
export async function pullModel(request: PullRequest): Promise<Bundle> {
  const ref = parseRef(request.ref);
  const folder = await install(request.modelsDir, request.name, async (stage) => {
    try {
      await build(ref, stage, request);
    } catch (error) {
      // Downloads are worth keeping only when running the same command again could succeed.
      const passing =
        request.signal?.aborted || error instanceof HubError || error instanceof NoRoom || isDiskFull(error);
      if (!passing) await rm(stage.downloads, { recursive: true, force: true });
      throw request.signal?.aborted
        ? new Error("The pull was interrupted. Run it again to resume.", { cause: error })
        : error;
    }
  });
  return openBundle(folder, [createPublicKey(request.signingKey)]);
}

async function build(ref: Ref, stage: Stage, request: PullRequest): Promise<void> {
  const source =
    ref.kind === "hub"
      ? await openHubSource(ref, stage.downloads, request.env ?? process.env, request)
      : await openLocalSource(ref, request);
  try {
    const choice = choose(source, ref.wanted);
    const files =
      choice.kind === "gguf"
        ? await takeGguf(source, choice.files, stage.folder)
        : [await convert(source, choice.quantization, stage.folder, request)];
    request.signal?.throwIfAborted();
    await seal(stage.folder, { name: request.name, files, ignored: [], source: source.origin() }, request.signingKey);
  } finally {
    await source.close();
  }
}

async function takeGguf(source: Source, set: GgufSet, folder: string): Promise<FileRecord[]> {
  const records = await source.place(new Map(set.map((path) => [path, join(folder, posix.basename(path))])));
  return records.map((record) => ({ ...record, path: posix.basename(record.path) }));
}
