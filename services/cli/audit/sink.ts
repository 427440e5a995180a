import { existsSync } from "node:fs";
import { type FileHandle, open, rename, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { z } from "zod";
import type { Restore } from "../../../cells/proof/succession.ts";
import { UsageError } from "../../config/usage-error.ts";
import { readJson } from "../proof/verify.ts";

/** `of` names the cell, the filter and the output. `bytes` is the output's length at that position. */
const cursorSchema = z.object({
  of: z.string(),
  after: z.int().min(-1),
  bytes: z.int().nonnegative(),
  restores: z.int().nonnegative().default(0),
});

type Cursor = z.output<typeof cursorSchema>;

export type Sink = {
  /** The last position that was delivered. */
  readonly after: number;
  /** The cursor moves only once the text is written, so a kill repeats lines and never skips one. */
  deliver(text: string, through: number): Promise<void>;
  close(): Promise<void>;
};

type Files = { cursor?: string; output?: string };

export async function openSink(files: Files, source: object, after: number, restores: Restore[]): Promise<Sink> {
  const of = JSON.stringify({ ...source, output: files.output && resolve(files.output) });
  const saved = files.cursor !== undefined && existsSync(files.cursor) ? await readCursor(files.cursor, of) : undefined;
  const kept = Math.min(...restores.slice(saved?.restores).map(({ size }) => size));
  if (saved && saved.after >= kept) {
    throw new UsageError(
      `The log was restored from a backup of ${kept} leaves, and ${files.cursor} is beyond them. Go on with --after ${kept - 1}, a new cursor and a new output.`,
    );
  }
  const place = Object.assign(saved ?? { of, after, bytes: 0 }, { restores: restores.length });
  const file = files.output === undefined ? undefined : await openOutput(files.output, saved);
  const save = async (): Promise<void> => {
    if (files.cursor === undefined) return;
    await file?.datasync();
    await writeFile(`${files.cursor}.new`, `${JSON.stringify(place)}\n`, { flush: true });
    await rename(`${files.cursor}.new`, files.cursor);
  };
  await save();
  return {
    get after(): number {
      return place.after;
    },
    async deliver(text, through): Promise<void> {
      if (text === "" && through === place.after) return;
      await (file ? file.appendFile(text) : promisify<string, void>(process.stdout.write.bind(process.stdout))(text));
      place.after = through;
      if (file) place.bytes += Buffer.byteLength(text);
      await save();
    },
    close: async () => file?.close(),
  };
}

async function readCursor(path: string, of: string): Promise<Cursor> {
  const { data } = cursorSchema.safeParse(await readJson(path));
  if (!data) throw new UsageError(`${path} is not an export's cursor.`);
  if (data.of !== of) throw new UsageError(`${path} is the cursor of another cell, filter or output: ${data.of}.`);
  return data;
}

/** Drops what a killed run wrote beyond its cursor. A file that was rotated away starts anew. */
async function openOutput(path: string, saved: Cursor | undefined): Promise<FileHandle> {
  const file = await open(path, "a", 0o600);
  const { size } = await file.stat();
  if (size > 0 && (!saved || size < saved.bytes)) {
    await file.close();
    throw new UsageError(
      saved ? `${path} is shorter than its cursor says. Move it away.` : `${path} exists already. Name a new file.`,
    );
  }
  if (saved && size === 0) saved.bytes = 0;
  else if (saved) await file.truncate(saved.bytes);
  return file;
}
