import { sql } from "kysely";
import type { InstructionsEdit } from "../../../cells/session/store.ts";
import type { Custody } from "../../../cells/workspace/custody.ts";
import { takeSerials } from "../documents/writing.ts";
import { compact } from "../erase/compact.ts";
import type { Log, LoggedAction } from "../log.ts";
import type { Database, Dialect } from "../tables.ts";
import { deleteContent } from "./clearing.ts";
import { awaitWriters, behindFence, overtaken, swapCustody } from "./custody.ts";
import { type Load, land } from "./landing.ts";
import { type Cursor, type Inventory, inventoryOf, type Page, readPage } from "./packing.ts";

export type MovingStore = {
  readCustody(): Promise<Custody[]>;
  /** Throws unless the row is still `before`. Returns the id of the leaf for `action`. After `leaving`, no write is under way. */
  swapCustody(before: Custody | undefined, after: Custody, action?: LoggedAction): Promise<string | undefined>;
  hasRunningSessions(workspace: string): Promise<boolean>;
  inventoryOf(workspace: string): Promise<Inventory>;
  readPage(workspace: string, table: string, cursor?: Cursor): Promise<Page>;
  /** Returns the first of so many new ids. */
  reservePassageIds(count: number): Promise<number>;
  landPage(custody: Custody, load: Load): Promise<void>;
  /** Unless this cell has a later edit. */
  landInstructions(organization: string, edit: InstructionsEdit): Promise<void>;
  /** Removes an unfinished copy. */
  dropCopy(custody: Custody): Promise<void>;
  /** Leaves as little as an erasure does, also of this organisation's instructions. Returns the tables that were not vacuumed. */
  clearOut(custody: Custody, organization: string | undefined): Promise<string[]>;
};

export function movingStore(db: Database, log: Log, dialect: Dialect): MovingStore {
  return {
    readCustody: () => db.selectFrom("custody").selectAll().execute(),
    async swapCustody(before, after, action): Promise<string | undefined> {
      const leaves = action ? [log.actionLeaf(action)] : [];
      await log.commit(db, async (transaction) => {
        if (!(await swapCustody(transaction, before, after))) throw overtaken();
        return leaves;
      });
      if (after.state === "leaving" && dialect === "postgres") await awaitWriters(db);
      return leaves[0]?.id;
    },
    async hasRunningSessions(workspace): Promise<boolean> {
      const running = db.selectFrom("sessions").select("id").where("owner", "is not", null);
      return (await running.where("workspace", "=", workspace).limit(1).execute()).length > 0;
    },
    inventoryOf: (workspace) => inventoryOf(db, workspace),
    readPage: (...wanted) => readPage(db, ...wanted),
    reservePassageIds: (count) => takeSerials(db, count),
    landPage: (custody, load) =>
      behindFence(db, custody, (transaction) => land(transaction, dialect, custody.workspace, load)),
    async landInstructions(organization, { text, changedAtMs }): Promise<void> {
      const row = { text, changed_at_ms: changedAtMs };
      await db
        .insertInto("instructions")
        .values({ organization, ...row })
        .onConflict((conflict) =>
          conflict.column("organization").doUpdateSet(row).where("instructions.changed_at_ms", "<", changedAtMs),
        )
        .execute();
    },
    async dropCopy(custody): Promise<void> {
      if (await deleteContent(db, dialect, custody)) await compact[dialect](db);
    },
    async clearOut(custody, organization = ""): Promise<string[]> {
      await deleteContent(db, dialect, custody);
      await db.deleteFrom("instructions").where("organization", "=", organization).execute();
      // Serving processes then drop what they hold in memory.
      await db.updateTable("log_head").set({ erasures: sql`erasures + 1` }).execute();
      return compact[dialect](db);
    },
  };
}
