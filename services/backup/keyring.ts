import { createPrivateKey } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { deriveFrom, logKeyFiles } from "../keys/log-key-files.ts";
import { Log } from "../store/log.ts";
import { type Header, otherKeyFiles } from "./format.ts";

/** The text of private log keys, by their verifier keys. */
export type Keyring = Map<string, string>;

export function readIfThere(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}

/** Those in the folder, and `more`. What is no key is passed over, as a file that a rotation is overwriting. */
export function keyringOf(cell: string, keys: string, ...more: (string | undefined)[]): Keyring {
  const { current, next } = logKeyFiles(keys);
  return new Map(
    [readIfThere(next), readIfThere(current), ...more].flatMap((pem = "") => {
      try {
        return [[new Log(cell, createPrivateKey(pem)).verifierKey, pem] as const];
      } catch {
        return [];
      }
    }),
  );
}

/** Whether one follows from the other by rotations, which pass a secret on. */
export function areKin(one: string, other: string): boolean {
  return Buffer.compare(deriveFrom(one, "cloister kin"), deriveFrom(other, "cloister kin")) === 0;
}

export function keyFilesOf(keys: string, logPem: string): Header["keys"] {
  const others = otherKeyFiles.map((name) => [name, readIfThere(join(keys, name))]);
  return { "log.pem": logPem, ...Object.fromEntries(others) };
}
