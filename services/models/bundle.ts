import type { KeyObject } from "node:crypto";
import { existsSync, lstatSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Purpose } from "../../cells/turn/model.ts";
import { sha256, sha256OfFile } from "./digest.ts";
import { listFolder } from "./folder.ts";
import { parseJson } from "./json.ts";
import { type Manifest, manifestFile, manifestSchema, maxManifestBytes, type Origin } from "./manifest.ts";
import { checkSignature, maxSignatureBytes, type Signed, signatureFile } from "./signature.ts";
import { readSmallFile } from "./small-file.ts";

/** A model's folder, whose signature has been checked against a trusted key. */
export type Bundle = {
  name: string;
  folder: string;
  /** The GGUF file to load; the first, when it is split. */
  weightsPath: string;
  purpose: Purpose;
  /** Hex SHA-256 that the signature gives to the whole bundle. */
  digest: string;
  sizeBytes: number;
  /** Where `model pull` got it. */
  source?: Origin | undefined;
  /** Reads every file and throws, naming it, if one differs from what was signed. Overlapping calls share a reading. */
  verifyFiles(): Promise<void>;
};

/** Checks the signature, the list of files and their sizes, but leaves reading the weights to `verifyFiles`. */
export async function openBundle(path: string, trusted: KeyObject[]): Promise<Bundle> {
  const folder = resolve(path);
  const signed = await readSignature(folder, trusted);
  const sizes = await checkListing(folder, signed);
  const { weights, purpose, source } = signed.files.has(manifestFile)
    ? await readManifest(folder, signed, sizes)
    : await describeForeign(folder, signed);
  let checking: Promise<void> | undefined;
  return {
    name: basename(folder),
    folder,
    weightsPath: join(folder, weights),
    purpose,
    digest: signed.digest,
    sizeBytes: [...sizes.values()].reduce((sum, size) => sum + size, 0),
    source,
    verifyFiles: () => (checking ??= checkFiles(folder, signed).finally(() => (checking = undefined))),
  };
}

export async function readSignature(folder: string, trusted: KeyObject[]): Promise<Signed & { digest: string }> {
  if (!existsSync(folder)) throw new Error(`The bundle ${folder} is missing. \`cloister model pull\` gets a model.`);
  const path = join(folder, signatureFile);
  if (!existsSync(path)) throw new Error(`${folder} is unsigned: a bundle is a folder that holds ${signatureFile}.`);
  if (lstatSync(path).isSymbolicLink()) throw new Error(`${path} is a link; a bundle holds only plain files.`);
  return checkSignature(path, await readSmallFile(path, maxSignatureBytes), trusted);
}

async function checkFiles(folder: string, signed: Signed): Promise<void> {
  await checkListing(folder, signed);
  for (const [name, digest] of signed.files) {
    if ((await sha256OfFile(join(folder, name))) !== digest) throw altered(join(folder, name));
  }
}

async function checkListing(folder: string, signed: Signed): Promise<Map<string, number>> {
  const sizes = await listFolder(folder, signed.ignored);
  for (const name of signed.files.keys()) {
    if (!sizes.has(name)) throw new Error(`${join(folder, name)} is missing.`);
  }
  for (const name of sizes.keys()) {
    if (!signed.files.has(name)) throw new Error(`${join(folder, name)} is an extra file, which was not signed.`);
  }
  return sizes;
}

async function readManifest(folder: string, signed: Signed, sizes: Map<string, number>): Promise<Manifest> {
  const path = join(folder, manifestFile);
  const bytes = await readSmallFile(path, maxManifestBytes);
  if (sha256(bytes) !== signed.files.get(manifestFile)) throw altered(path);
  const manifest = parseJson(path, bytes, manifestSchema);
  if (!signed.files.has(manifest.weights)) throw new Error(`${path} names weights that were not signed.`);
  for (const file of manifest.files) {
    const size = sizes.get(file.path);
    if (size === undefined) throw new Error(`${join(folder, file.path)} is missing.`);
    if (size === file.sizeBytes) continue;
    const fault = size < file.sizeBytes ? "is truncated" : "was altered";
    throw new Error(`${join(folder, file.path)} ${fault}: it has ${size} bytes, and ${file.sizeBytes} were signed.`);
  }
  return manifest;
}

/** Another tool's bundle has no manifest. Only then is the GGUF parser loaded, to keep an idle cell small. */
async function describeForeign(
  folder: string,
  signed: Signed,
): Promise<Pick<Manifest, "weights" | "purpose" | "source">> {
  const { describeWeights } = await import("./weights.ts");
  return describeWeights(folder, [...signed.files.keys()]);
}

function altered(path: string): Error {
  return new Error(`${path} was altered: its SHA-256 is not the one that was signed.`);
}
