import type { FileRecord, Origin } from "../manifest.ts";

export const maxSourceFiles = 20_000;

/** A publisher's files, on a hub or in a folder. Paths are relative, with forward slashes. */
export type Source = {
  /** How errors name it. */
  label: string;
  sizes: Map<string, number>;
  /** Makes files readable on this machine, and says where each is. They must not be changed. */
  fetch(paths: string[]): Promise<string[]>;
  /** Puts each file at its destination, flushed to disk. */
  place(destinations: Map<string, string>): Promise<FileRecord[]>;
  /** Covers every file fetched or placed so far. */
  origin(): Origin;
  close(): Promise<void>;
};
