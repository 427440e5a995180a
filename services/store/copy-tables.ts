import type Sqlite from "better-sqlite3";
import { type Kysely, sql } from "kysely";
import { append, type Frontier, leafHash, rootOf } from "../../cells/proof/tree.ts";
import { indexTable } from "./documents/schema.ts";
import { rebuildIndex } from "./documents/text-index.ts";
import { sha256 } from "./log.ts";
import { sealTable } from "./seal.ts";
import type { Database } from "./tables.ts";

/** A statement takes 65,535 parameters. */
const rowsAtOnce = 500;

type Row = Record<string, unknown>;

export type Progress = (table: string, copied: number, rows: number) => void;

/** Copies whatever tables the file has, so that none that a later migration adds is forgotten. Returns their sizes. */
export async function copyTables(
  source: Sqlite.Database,
  target: Database,
  onProgress: Progress,
): Promise<Record<string, number>> {
  const names = source.prepare("select name from sqlite_master where type = 'table'").pluck().all() as string[];
  const untyped = target as unknown as Kysely<Record<string, Row>>;
  const sizes: Record<string, number> = {};
  const staysBehind = (name: string): boolean => name === sealTable || name.startsWith(indexTable);
  for (const table of names.filter((name) => !staysBehind(name) && !/^(sqlite|kysely)_/.test(name))) {
    const rows = source.prepare(`select count(*) from "${table}"`).pluck().get() as number;
    let copied = 0;
    for (const page of pagesOf(source, table)) {
      await untyped.insertInto(table).values(page).execute();
      copied += page.length;
      onProgress(table, copied, rows);
    }
    const { count } = await untyped
      .selectFrom(table)
      .select(sql<number>`count(*)`.as("count"))
      .executeTakeFirstOrThrow();
    if (count !== rows) throw new Error(`the table ${table} has ${rows} rows, and its copy has ${count}`);
    sizes[table] = rows;
  }
  await rebuildIndex(target, "postgres");
  return sizes;
}

function* pagesOf(source: Sqlite.Database, table: string): Generator<Row[]> {
  let page: Row[] = [];
  for (const row of source.prepare(`select * from "${table}"`).iterate()) {
    if (page.push(row as Row) < rowsAtOnce) continue;
    yield page;
    page = [];
  }
  if (page.length > 0) yield page;
}

/** Builds the tree again from the text of every leaf, and compares it with the head. Returns its root. */
export async function checkTree(db: Database): Promise<string> {
  const head = await db.selectFrom("log_head").selectAll().executeTakeFirstOrThrow();
  const tree: Frontier = { size: 0, roots: [] };
  for (let more = true; more; ) {
    const leaves = await db
      .selectFrom("leaves")
      .select(["position", "statement", "hash"])
      .where("position", ">=", tree.size)
      .orderBy("position")
      .limit(rowsAtOnce)
      .execute();
    for (const { position, statement, hash } of leaves) {
      if (position !== tree.size || !hash.equals(leafHash(sha256, Buffer.from(statement)))) {
        throw new Error(`leaf ${tree.size} of the log is missing or changed`);
      }
      append(sha256, tree, hash);
    }
    more = leaves.length === rowsAtOnce;
  }
  const root = Buffer.from(rootOf(sha256, tree.roots)).toString("base64");
  const [, signedSize, signedRoot] = head.checkpoint.split("\n");
  const asSigned = signedRoot === root && signedSize === String(tree.size);
  if (!asSigned || head.size !== tree.size || !head.frontier.equals(Buffer.concat(tree.roots))) {
    throw new Error("the log's leaves do not add up to the root of its checkpoint");
  }
  return root;
}
