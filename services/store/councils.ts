import type { Kysely } from "kysely";
import { type CouncilSession, councilPrefix } from "../../cells/council/state.ts";
import { inChunks } from "./chunks.ts";
import { type ColumnTypes, required } from "./columns.ts";
import type { Log } from "./log.ts";
import { findSession } from "./sessions/sessions.ts";
import type { Database } from "./tables.ts";

export type StoredDefinition = { name: string; version: number; yaml: string; createdAtMs: number };

export type CouncilTables = {
  council_definitions: {
    workspace: string;
    name: string;
    version: number;
    yaml: string;
    principal: string;
    created_at_ms: number;
  };
};

/** Without `principal`, everyone's. With `unfinished`, only those that are queued, running or waiting. */
export type RunQuery = {
  principal?: string | undefined;
  workspace?: string | undefined;
  unfinished?: boolean | undefined;
  offset: number;
  limit: number;
};

export type CouncilStore = {
  /** Adds a version, unless the latest is the same text. Returns its number. */
  putDefinition(workspace: string, name: string, yaml: string, principal: string): Promise<number>;
  findDefinition(workspace: string, name: string, version?: number): Promise<StoredDefinition | undefined>;
  /** The latest version of each. */
  listDefinitions(workspace: string): Promise<StoredDefinition[]>;
  deleteDefinition(workspace: string, name: string): Promise<void>;
  /** The latest first. */
  listCouncilRuns(query: RunQuery): Promise<CouncilSession[]>;
  /** Those of these ids that are in the log, in the same order. */
  recordedAmong(ids: string[]): Promise<string[]>;
};

export async function keepCouncils({ schema }: Kysely<unknown>, { text }: ColumnTypes): Promise<void> {
  await schema
    .createTable("council_definitions")
    .addColumn("workspace", text, required)
    .addColumn("name", text, required)
    .addColumn("version", "bigint", required)
    .addColumn("yaml", text, required)
    .addColumn("principal", text, required)
    .addColumn("created_at_ms", "bigint", required)
    .addPrimaryKeyConstraint("council_definitions_key", ["workspace", "name", "version"])
    .execute();
}

const columns = ["name", "version", "yaml", "created_at_ms as createdAtMs"] as const;

function findDefinition(
  db: Database,
  workspace: string,
  name: string,
  version?: number,
): Promise<StoredDefinition | undefined> {
  const all = db
    .selectFrom("council_definitions")
    .select(columns)
    .where("workspace", "=", workspace)
    .where("name", "=", name);
  return (version === undefined ? all : all.where("version", "=", version))
    .orderBy("version", "desc")
    .limit(1)
    .executeTakeFirst();
}

export function councilStore(db: Database, log: Log): CouncilStore {
  return {
    async putDefinition(workspace, name, yaml, principal): Promise<number> {
      let version = 0;
      await log.commit(db, async (transaction) => {
        const latest = await findDefinition(transaction, workspace, name);
        version = (latest?.version ?? 0) + Number(latest?.yaml !== yaml);
        if (latest?.yaml === yaml) return [];
        await transaction
          .insertInto("council_definitions")
          .values({ workspace, name, version, yaml, principal, created_at_ms: Date.now() })
          .execute();
        return [log.actionLeaf({ action: "council.define", name: `${workspace}/${version}` })];
      });
      return version;
    },
    findDefinition: (...wanted) => findDefinition(db, ...wanted),
    async listDefinitions(workspace): Promise<StoredDefinition[]> {
      const names = await db
        .selectFrom("council_definitions")
        .select("name")
        .distinct()
        .where("workspace", "=", workspace)
        .orderBy("name")
        .execute();
      return (await Promise.all(names.map(({ name }) => findDefinition(db, workspace, name)))).filter(
        (each) => each !== undefined,
      );
    },
    async deleteDefinition(workspace, name): Promise<void> {
      await db.deleteFrom("council_definitions").where("workspace", "=", workspace).where("name", "=", name).execute();
    },
    async listCouncilRuns({ principal, workspace, unfinished, offset, limit }): Promise<CouncilSession[]> {
      let runs = db
        .selectFrom("sessions")
        .select("id")
        .where("model", "like", `${councilPrefix}%`)
        .where("length", ">", 0);
      if (principal !== undefined) runs = runs.where("principal", "=", principal);
      if (workspace !== undefined) runs = runs.where("workspace", "=", workspace);
      if (unfinished) runs = runs.where("status", "!=", "idle");
      const ids = await runs.orderBy("created_at_ms", "desc").orderBy("id").limit(limit).offset(offset).execute();
      return (await Promise.all(ids.map(({ id }) => findSession(db, id)))).filter(
        (each): each is CouncilSession => each !== undefined,
      );
    },
    async recordedAmong(ids): Promise<string[]> {
      const found = new Set<string>();
      await inChunks(ids, async (chunk) => {
        for (const { id } of await db.selectFrom("leaves").select("id").where("id", "in", chunk).execute())
          found.add(id);
      });
      return ids.filter((id) => found.has(id));
    },
  };
}
