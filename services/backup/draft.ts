// A restore is made in a SQLite file of its own, whichever store it is for, so that a failure changes nothing.
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { verifierFor } from "../../cells/proof/envelopes.ts";
import { parseNoteKey, readNote, signerOf } from "../../cells/proof/note.ts";
import { ProofError } from "../../cells/proof/proof-error.ts";
import { UsageError } from "../config/usage-error.ts";
import { checkTree } from "../store/copy-tables.ts";
import { rebuildIndex } from "../store/documents/text-index.ts";
import { migrate, migrations } from "../store/migrations.ts";
import { openSqlite } from "../store/sqlite.ts";
import type { Database } from "../store/tables.ts";
import { backupType, endSchema, type Header, headerSchema, signedText, tableSchema, unpacked } from "./format.ts";
import { isNewer, overSqlite } from "./snapshot.ts";

export type Lines = AsyncIterable<{ text: string }[]>;

/** `sha256` is that of the backup's lines. */
export type Draft = { file: string; db: Database; header: Header; sha256: string };

/** Checks the backup's digest, signature and log, and brings its tables up to this version. */
export async function readDraft(lines: Lines, cell: string, file: string): Promise<Draft> {
  writeFileSync(file, "", { mode: 0o600 });
  const sqlite = new Sqlite(file);
  const loaded = await load(lines, cell, sqlite)
    .catch(nameDamage)
    .finally(() => sqlite.close());
  const db = await openSqlite(file);
  try {
    const head = await db.selectFrom("log_head").selectAll().executeTakeFirstOrThrow();
    if (head.verifier_key !== loaded.header.logKey || head.size !== loaded.header.leaves)
      throw new Error("its log is not the one that its header names");
    signerOf(readNote(head.checkpoint), [parseNoteKey(head.verifier_key)]);
    await checkTree(db);
    await db.transaction().execute((transaction) => rebuildIndex(transaction, "sqlite"));
    return { ...loaded, file, db };
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

async function load(lines: Lines, cell: string, sqlite: Sqlite.Database): Promise<Pick<Draft, "header" | "sha256">> {
  const digest = createHash("sha256");
  let header: Header | undefined;
  let insert: Sqlite.Statement | undefined;
  let sha256: string | undefined;
  sqlite.exec("PRAGMA synchronous = OFF; BEGIN");
  for await (const page of lines) {
    for (const { text } of page) {
      if (sha256) throw new Error("it goes on after its end");
      const line = parsed(text);
      if (!header) {
        header = checkHeader(line, cell);
        const known = Object.entries(migrations).filter(([name]) => header?.migrations.includes(name));
        await migrate(overSqlite(sqlite), "sqlite", undefined, Object.fromEntries(known));
      } else if (Array.isArray(line) && insert) insert.run(line.map(unpacked));
      else if (text.startsWith('{"table":')) insert = inserterOf(sqlite, line);
      else sha256 = checkEnd(line, digest.copy().digest("hex"), header);
      digest.update(`${text}\n`);
    }
  }
  if (!header || !sha256) throw new Error("it is cut short");
  sqlite.exec("COMMIT");
  return { header, sha256 };
}

/** Rows are loaded before the signature can be checked, and a driver's complaint about one may quote it. */
function nameDamage(error: Error & { code?: string }): never {
  const unfit = [TypeError, RangeError, ProofError].some((kind) => error instanceof kind);
  if (!unfit && !/^SQLITE_(ERROR|CONSTRAINT|MISMATCH)/.test(error.code ?? "")) throw error;
  throw new Error("it is damaged: its header or a row does not fit a cell's store");
}

/** The parser's own message would quote the content. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function checkHeader(line: unknown, cell: string): Header {
  const { type, version } = (line ?? {}) as Record<string, unknown>;
  const { data: header } = headerSchema.safeParse(line);
  if (header ? isNewer(header.migrations) : type !== backupType && String(type).startsWith("urn:cloister:backup:"))
    throw new UsageError(
      `A newer Cloister (${String(version).slice(0, 64)}) took this backup. Restore it with that version.`,
    );
  if (!header) throw new Error("it is not a backup of a cell");
  if (header.cell !== cell) throw new UsageError(`This is a backup of ${header.cell}, and cell.id is ${cell}.`);
  return header;
}

function inserterOf(sqlite: Sqlite.Database, line: unknown): Sqlite.Statement {
  const { data } = tableSchema.safeParse(line);
  if (!data || ![data.table, ...data.columns].every((name) => /^(?!sqlite_|kysely_)\w+$/.test(name))) throw altered();
  const { table, columns } = data;
  return sqlite.prepare(`insert into "${table}" ("${columns.join('", "')}") values (${columns.map(() => "?")})`);
}

function checkEnd(line: unknown, sha256: string, { logKey }: Header): string {
  const { data: end } = endSchema.safeParse(line);
  const verify = verifierFor(parseNoteKey(logKey).publicKey);
  if (end?.sha256 !== sha256 || !verify(signedText(sha256), Buffer.from(end.signature, "base64"))) throw altered();
  return sha256;
}

const altered = (): Error => new Error("it was changed after it was signed");
