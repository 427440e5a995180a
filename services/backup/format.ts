// A backup is JSON Lines in gzip: a header, each table's columns and then its rows as arrays, and a signed end.
import { z } from "zod";

export const backupType = "urn:cloister:backup:v1";

/** Beside the log's key. `model.pub` follows from `model.pem`. */
export const otherKeyFiles = ["fabric.json", "model.pem"] as const;

export const maxLineMb = 128;

export const headerSchema = z.object({
  type: z.literal(backupType),
  cell: z.string().max(256),
  version: z.string().max(64),
  migrations: z.array(z.string()),
  takenAtMs: z.int().min(0).max(8.64e15),
  leaves: z.int().nonnegative(),
  logKey: z.string().max(512),
  keys: z.partialRecord(z.enum(["log.pem", ...otherKeyFiles]), z.string()),
});

export type Header = z.output<typeof headerSchema>;

export const tableSchema = z.object({ table: z.string(), columns: z.array(z.string()).min(1) });

/** `sha256` is of every line before it, each with its line feed. */
export const endSchema = z.object({ sha256: z.string(), signature: z.string() });

export const signedText = (sha256: string): Buffer => Buffer.from(`${backupType}\n${sha256}\n`);

/** PostgreSQL's driver parses a JSON column, which SQLite holds as text. */
export function packed(value: unknown): unknown {
  if (Buffer.isBuffer(value)) return [value.toString("base64")];
  return typeof value === "object" && value !== null ? JSON.stringify(value) : value;
}

export function unpacked(value: unknown): unknown {
  return Array.isArray(value) ? Buffer.from(value[0], "base64") : value;
}
