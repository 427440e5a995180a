import { type Change, type ChangeDecision, changeLimits, type Revision } from "../../../cells/changes/change.ts";
import { erasedAmong } from "../erase/tombstones.ts";
import type { Leaf, Log } from "../log.ts";
import type { Database } from "../tables.ts";

/** `overtaken`: another write came first. `erased`: the writer or a source is. `full`: the author has too many. */
export type Saved = "saved" | "overtaken" | "erased" | "full";

/** A write takes a change whose `version` is the one that was read, or 0 for a new one. */
export type ChangeStore = {
  findChange(id: string): Promise<Change | undefined>;
  findRevision(change: string, number: number): Promise<Revision | undefined>;
  /** By falling id. */
  listChanges(workspace: string, before: string | undefined, limit: number): Promise<Change[]>;
  addRevision(change: Change, revision: Revision): Promise<Saved>;
  /** Any verdict but a comment becomes a leaf in the same commit. */
  addVerdict(change: Change, decision: ChangeDecision, by: { principal: string; key: string }): Promise<Saved>;
  deleteChange(id: string): Promise<void>;
};

const actions = { approve_for_testing: "change.approve", release: "change.release", reject: "change.reject" } as const;

export function changeStore(db: Database, log: Log): ChangeStore {
  /** Holds the log's head, as the start of an erasure does. */
  async function write(ids: string[], work: (transaction: Database) => Promise<Saved>, leaf?: Leaf): Promise<Saved> {
    let saved: Saved = "erased";
    await log.commit(db, async (transaction) => {
      if ((await erasedAmong(transaction, ids)).length > 0) return [];
      saved = await work(transaction);
      return saved === "saved" && leaf ? [leaf] : [];
    });
    return saved;
  }

  return {
    findChange: (id) => findChange(db, id),
    async findRevision(change, number): Promise<Revision | undefined> {
      const all = db.selectFrom("change_revisions").select("record").where("change", "=", change);
      const row = await all.where("number", "=", number).executeTakeFirst();
      return row && JSON.parse(row.record);
    },
    async listChanges(workspace, before, limit): Promise<Change[]> {
      const all = db.selectFrom("changes").select("record").where("workspace", "=", workspace);
      const rows = await (before ? all.where("id", "<", before) : all).orderBy("id", "desc").limit(limit).execute();
      return rows.map(({ record }) => JSON.parse(record));
    },
    addRevision: (change, revision) =>
      write([change.principal, ...change.sources], async (transaction) => {
        const saved = await (change.version === 0 ? insertChange : updateChange)(transaction, change);
        const row = { change: change.id, number: revision.number, record: JSON.stringify(revision) };
        if (saved === "saved") await transaction.insertInto("change_revisions").values(row).execute();
        return saved;
      }),
    addVerdict(change, decision, { principal, key }): Promise<Saved> {
      const { verdict, hash: sha256, atMs } = decision;
      const name = `change/${change.id}`;
      const leaf =
        verdict === "comment" ? undefined : log.actionLeaf({ action: actions[verdict], name, sha256, by: key });
      const decisions = [...change.decisions, { ...decision, receipt: leaf?.id }];
      return write([principal], (into) => updateChange(into, { ...change, decisions, updatedAtMs: atMs }), leaf);
    },
    deleteChange: (id) => deleteChange(db, id),
  };
}

export async function findChange(db: Database, id: string): Promise<Change | undefined> {
  const row = await db.selectFrom("changes").select("record").where("id", "=", id).executeTakeFirst();
  return row && JSON.parse(row.record);
}

function nextRowOf(change: Change): { version: number; record: string } {
  const version = change.version + 1;
  return { version, record: JSON.stringify({ ...change, version }) };
}

async function insertChange(db: Database, change: Change): Promise<Saved> {
  const { id, workspace, principal } = change;
  if (await findChange(db, id)) return "overtaken";
  const own = await db.selectFrom("changes").select("id").where("principal", "=", principal).execute();
  if (own.length >= changeLimits.perAuthor) return "full";
  await db
    .insertInto("changes")
    .values({ id, workspace, principal, ...nextRowOf(change) })
    .execute();
  return "saved";
}

export async function updateChange(db: Database, change: Change): Promise<Saved> {
  const update = db.updateTable("changes").set(nextRowOf(change)).where("id", "=", change.id);
  return (await update.where("version", "=", change.version).returning("id").executeTakeFirst())
    ? "saved"
    : "overtaken";
}

export function deleteChange(db: Database, id: string): Promise<void> {
  return db.transaction().execute(async (transaction) => {
    await transaction.deleteFrom("changes").where("id", "=", id).execute();
    await transaction.deleteFrom("change_revisions").where("change", "=", id).execute();
  });
}
