import { createPublicKey, type KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { type Bundle, openBundle } from "./bundle.ts";
import { sha256, sha256OfFile } from "./digest.ts";
import { listFolder } from "./folder.ts";
import { parseJson } from "./json.ts";
import {
  type FileRecord,
  type Manifest,
  manifestFile,
  manifestSchema,
  maxManifestBytes,
  type Origin,
} from "./manifest.ts";
import type { Watch } from "./progress.ts";
import { createSignature, signatureFile } from "./signature.ts";
import { readSmallFile } from "./small-file.ts";
import { describeWeights } from "./weights.ts";

/** The reference verifier never hashes these, so a signature that covered them would fail there. */
const gitPaths = [".git", ".gitattributes", ".github", ".gitignore"];

/** Makes a bundle of a folder that holds one GGUF model, replacing any signature that it had. */
export async function signFolder(path: string, key: KeyObject, watch: Watch = {}): Promise<Bundle> {
  const folder = resolve(path);
  const ignored = gitPaths.filter((name) => existsSync(join(folder, name)));
  const files: FileRecord[] = [];
  for (const [name, sizeBytes] of await listFolder(folder, [...ignored, manifestFile])) {
    files.push({ path: name, sizeBytes, sha256: await sha256OfFile(join(folder, name), watch) });
  }
  await seal(folder, { name: basename(folder), files, ignored, source: await unchangedSource(folder, files) }, key);
  return openBundle(folder, [createPublicKey(key)]);
}

type Contents = { name: string; files: FileRecord[]; ignored: string[]; source: Origin | undefined };

/** Writes the manifest and the signature for files whose digests are already known. */
export async function seal(folder: string, { name, files, ignored, source }: Contents, key: KeyObject): Promise<void> {
  const digests = new Map(files.map((file) => [file.path, file.sha256]));
  const manifest: Manifest = {
    format: 1,
    ...(await describeWeights(folder, [...digests.keys()])),
    files: files.toSorted((a, b) => (a.path < b.path ? -1 : 1)),
    source,
  };
  const text = `${JSON.stringify(manifestSchema.parse(manifest), null, 2)}\n`;
  digests.set(manifestFile, sha256(text));
  const signature = createSignature(name, { files: digests, ignored: [...ignored, signatureFile] }, key);
  await replaceFile(join(folder, manifestFile), text);
  await replaceFile(join(folder, signatureFile), signature);
}

/** A new signature repeats where a model came from only while the files are the ones that came from there. */
async function unchangedSource(folder: string, files: FileRecord[]): Promise<Origin | undefined> {
  const path = join(folder, manifestFile);
  if (!existsSync(path)) return undefined;
  const earlier = parseJson(path, await readSmallFile(path, maxManifestBytes), manifestSchema);
  const unchanged = earlier.files.every((was) => files.some((is) => is.path === was.path && is.sha256 === was.sha256));
  return unchanged ? earlier.source : undefined;
}

async function replaceFile(path: string, text: string): Promise<void> {
  const draft = `${path}.new`;
  try {
    await writeFile(draft, text, { flush: true });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
