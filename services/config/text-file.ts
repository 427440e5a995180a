import { createReadStream } from "node:fs";
import { UsageError } from "./usage-error.ts";

const causes: Record<string, string> = {
  ENOENT: "there is no such file",
  EACCES: "this user may not read it",
  EISDIR: "it is a folder",
  ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 text; save it as UTF-8",
};

/** Reads what a person saved or piped, without its byte order mark. `-` is standard input. */
export async function readTextFile(path: string, maxMb: number): Promise<string> {
  try {
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
      bytes += chunk.length;
      if (bytes > maxMb * 2 ** 20) throw new Error(`it is larger than ${maxMb} MB`);
      chunks.push(chunk);
    }
    return requireText(new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw cannotRead(path, error);
  }
}

/** UTF-16 without a byte order mark is valid UTF-8, with a NUL beside each letter. */
export function requireText(text: string): string {
  if (text.includes("\0")) throw new Error(causes.ERR_ENCODING_INVALID_ENCODED_DATA);
  return text;
}

export function cannotRead(path: string, error: unknown): UsageError {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return new UsageError(`Cannot read ${path === "-" ? "standard input" : path}: ${causes[code] ?? message}.`);
}
