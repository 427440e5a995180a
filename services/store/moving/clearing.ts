import { setImmediate as breathe } from "node:timers/promises";
import { sql } from "kysely";
import type { Custody } from "../../../cells/workspace/custody.ts";
import { textIndexes } from "../documents/text-index.ts";
import { dropSaltsOf } from "../sessions/sessions.ts";
import type { Database, Dialect } from "../tables.ts";
import { cargo, cargoOf, keyOf } from "./cargo.ts";
import { behindFence } from "./custody.ts";

const rowsAtOnce = 500;

/** In short transactions, children first, so that other workspaces go on and a repeat finds what is left. Returns whether there was any. */
export async function deleteContent(db: Database, dialect: Dialect, custody: Custody): Promise<boolean> {
  let found = false;
  for (const table of [...cargo.keys()].reverse()) {
    while (
      await behindFence(db, custody, (transaction) => deleteSome(transaction, dialect, custody.workspace, table))
    ) {
      found = true;
      await breathe();
    }
  }
  return found;
}

async function deleteSome(db: Database, dialect: Dialect, workspace: string, table: string): Promise<boolean> {
  const [how, name] = [cargoOf(table), sql.table(table)];
  const key = keyOf(how);
  // A message's details hold what was sent to vendors for it.
  const limit = table === "messages" ? 32 : rowsAtOnce;
  const some = sql<boolean>`
    (${key}) in (select ${key} from ${name} where ${how.of(workspace)} order by ${key} limit ${limit})`;
  if (table === "passages") await textIndexes[dialect].remove(db, some);
  const { rows } = await sql<{ details: string }>`
    delete from ${name} where ${some} returning ${table === "messages" ? sql`details` : key}`.execute(db);
  if (table === "messages") await dropSaltsOf(db, rows);
  return rows.length > 0;
}
