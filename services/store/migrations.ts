import { type Kysely, type Migration, Migrator, sql } from "kysely";
import { keepChanges } from "./changes/schema.ts";
import { type ColumnTypes, columnTypes, primary, required, unique } from "./columns.ts";
import { keepCouncils } from "./councils.ts";
import { keepDocuments } from "./documents/schema.ts";
import { keepTombstones } from "./erase/tombstones.ts";
import { fenceOutOlder, newerStore } from "./fence.ts";
import { keepInstructions } from "./instructions.ts";
import { keepKnowledge } from "./knowledge/schema.ts";
import { indexLeaves } from "./leaves.ts";
import { keepCustody } from "./moving/custody.ts";
import { keepEvidenceTable } from "./proof/evidence.ts";
import { keepSessions } from "./sessions/schema.ts";
import { keepSignIns } from "./sign-ins.ts";
import { keepSteps } from "./steps.ts";
import type { Database, Dialect } from "./tables.ts";
import { pinTools } from "./tool-pins.ts";

/** A released migration never changes: add another. */
export const migrations = {
  "001-cell": createCell,
  "002-fabric": joinFabric,
  "003-replicas": shareAmongReplicas,
  "004-documents": keepDocuments,
  "005-tool-pins": pinTools,
  "006-sessions": keepSessions,
  "007-evidence": keepEvidenceTable,
  "008-leaf-indexes": indexLeaves,
  "009-tombstones": keepTombstones,
  "010-changes": keepChanges,
  "011-knowledge": keepKnowledge,
  "012-councils": keepCouncils,
  "013-journal-steps": keepSteps,
  "014-sign-ins": keepSignIns,
  "015-instructions": keepInstructions,
  "017-custody": keepCustody,
};

/** By its name, a migration promises that older replicas may go on writing. A test holds it to that. */
export const isAdditive = (name: string): boolean => name.endsWith("-additive");

export type Migrations = Record<string, (db: Kysely<unknown>, types: ColumnTypes) => Promise<void>>;

/** `schema` is PostgreSQL's, where the tables are. `known` is what a version of Cloister has. */
export async function migrate(
  db: Database,
  dialect: Dialect,
  schema?: string,
  known: Migrations = migrations,
): Promise<void> {
  let fenced: Promise<void> | undefined;
  const steps = Object.entries(known).map(([name, up]) => [
    name,
    {
      async up(target: Kysely<unknown>): Promise<void> {
        if (dialect === "postgres" && !isAdditive(name)) fenced ??= fenceOutOlder(target, lastOf(known));
        await fenced;
        await up(target, columnTypes[dialect]);
      },
    },
  ]);
  const provider = { getMigrations: async (): Promise<Record<string, Migration>> => Object.fromEntries(steps) };
  const { error } = await new Migrator({
    db,
    provider,
    ...(schema && { migrationTableSchema: schema }),
  }).migrateToLatest();
  if (error) throw /previously executed migration/.test(String(error)) ? new Error(newerStore) : error;
}

export function lastOf(known: Migrations = migrations): string {
  return Object.keys(known).at(-1) as string;
}

async function createCell({ schema }: Kysely<unknown>, { text, bytes, position }: ColumnTypes): Promise<void> {
  const tables = [
    schema
      .createTable("log_head")
      .addColumn("verifier_key", text, primary)
      .addColumn("size", "bigint", required)
      .addColumn("frontier", bytes, required)
      .addColumn("checkpoint", text, required),
    schema
      .createTable("leaves")
      .addColumn("position", position, primary)
      .addColumn("id", text, unique)
      .addColumn("at_ms", "bigint", required)
      .addColumn("kind", text, required)
      .addColumn("principal", text)
      .addColumn("model", text)
      .addColumn("hash", bytes, required)
      .addColumn("salts", text)
      .addColumn("statement", text, required),
    schema
      .createTable("tree_nodes")
      .addColumn("level", "integer", required)
      .addColumn("position", "bigint", required)
      .addColumn("hash", bytes, required)
      .addPrimaryKeyConstraint("tree_nodes_key", ["level", "position"]),
    schema
      .createTable("open_turns")
      .addColumn("id", text, primary)
      .addColumn("owner", text, required)
      .addColumn("entry", text, required)
      .addColumn("statement", text, required),
    schema
      .createTable("principals")
      .addColumn("id", text, primary)
      .addColumn("workspace", text, required)
      .addColumn("user", text, required)
      .addUniqueConstraint("principals_name", ["workspace", "user"]),
    schema
      .createTable("api_keys")
      .addColumn("id", text, primary)
      .addColumn("hash", text, unique)
      .addColumn("principal", text, required)
      .addColumn("agent", text)
      .addColumn("created_at_ms", "bigint", required)
      .addColumn("expires_at_ms", "bigint")
      .addColumn("revoked_at_ms", "bigint"),
    schema
      .createTable("usage")
      .addColumn("workspace", text, required)
      .addColumn("user", text, required)
      .addColumn("day", text, required)
      .addColumn("organization", text, required)
      .addColumn("key", text, required)
      .addColumn("model", text, required)
      .addColumn("agent", text, required)
      .addColumn("session", text, required)
      .addColumn("input_tokens", "bigint", required)
      .addColumn("cached_tokens", "bigint", required)
      .addColumn("output_tokens", "bigint", required)
      .addColumn("cost_micros", "bigint", required)
      .addColumn("turns", "bigint", required)
      .addPrimaryKeyConstraint("usage_key", [
        "workspace",
        "user",
        "day",
        "organization",
        "key",
        "model",
        "agent",
        "session",
      ]),
  ];
  for (const table of tables) await table.execute();
}

async function joinFabric({ schema }: Kysely<unknown>, { text }: ColumnTypes): Promise<void> {
  const changes = [
    schema.alterTable("api_keys").addColumn("role", text),
    schema.alterTable("api_keys").addColumn("issuer", text),
    schema.alterTable("api_keys").addColumn("leased_until_ms", "bigint"),
    schema
      .createTable("fabric_records")
      .addColumn("name", text, primary)
      .addColumn("version", "bigint", required)
      .addColumn("value", text, required),
    schema
      .createTable("allowances")
      .addColumn("counter", text, required)
      .addColumn("cell", text, required)
      .addColumn("end_ms", "bigint", required)
      .addColumn("allowed", "bigint", required)
      .addColumn("revision", "bigint", required)
      .addPrimaryKeyConstraint("allowances_key", ["counter", "cell"]),
  ];
  for (const change of changes) await change.execute();
}

async function shareAmongReplicas({ schema }: Kysely<unknown>, { text }: ColumnTypes): Promise<void> {
  const changes = [
    // Of two processes that start a log at once with different keys, only one may.
    schema.createIndex("log_head_single").on("log_head").unique().expression(sql`(verifier_key is not null)`),
    schema
      .createTable("leases")
      .addColumn("owner", text, primary)
      .addColumn("renewed_at_ms", "bigint", required)
      .addColumn("steady_since_ms", "bigint", required)
      .addColumn("lost_at_ms", "bigint"),
  ];
  for (const change of changes) await change.execute();
}
