import { readFile, stat } from "node:fs/promises";

/** Reads a whole file, after making sure that it is a plain file of at most `maxBytes`. */
export async function readSmallFile(path: string, maxBytes: number): Promise<Buffer> {
  const info = await stat(path);
  if (!info.isFile()) throw new Error(`${path} is not a plain file.`);
  if (info.size > maxBytes) throw new Error(`${path} has ${info.size} bytes; the limit is ${maxBytes}.`);
  return readFile(path);
}
