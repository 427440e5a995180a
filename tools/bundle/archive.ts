import { spawn } from "node:child_process";
import { once } from "node:events";
import { createWriteStream, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { sha256, sha256OfFile } from "../../services/models/digest.ts";

/** A line as `sha256sum` writes it. */
async function checksumLine(folder: string, path: string): Promise<string> {
  if (/[\n\r\\]/.test(path)) throw new Error(`${JSON.stringify(path)} has a name that SHA256SUMS cannot hold.`);
  const file = join(folder, path);
  // Streaming costs more than hashing, for thousands of small files.
  const digest = statSync(file).size < 2 ** 20 ? sha256(readFileSync(file)) : await sha256OfFile(file);
  return `${digest}  ${path}\n`;
}

export async function writeChecksums(folder: string): Promise<void> {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
  let lines = "";
  for (const path of paths.sort()) lines += await checksumLine(folder, path);
  writeFileSync(join(folder, "SHA256SUMS"), lines);
}

/** Packs `folder` as `file`, which appears only once it is whole, with its checksum beside it. */
export async function writeArchive(folder: string, file: string, level: number): Promise<void> {
  const partial = `${folder}.partial`;
  const anonymous = ["--owner=0", "--group=0", "--numeric-owner", "--sort=name"];
  const tar = spawn("tar", ["-cf", "-", ...anonymous, "-C", dirname(folder), basename(folder)], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [[status]] = await Promise.all([
    once(tar, "exit"),
    pipeline(tar.stdout, createGzip({ level, chunkSize: 2 ** 20 }), createWriteStream(partial)),
  ]);
  if (status !== 0) throw new Error("tar failed. The archive needs GNU tar.");
  renameSync(partial, file);
  writeFileSync(`${file}.sha256`, await checksumLine(dirname(file), basename(file)));
}
