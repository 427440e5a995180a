import type { ColumnDefinitionBuilder, Kysely, Migration } from "kysely";

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();
const primary = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.primaryKey().notNull();
const unique = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.unique().notNull();

/** A released migration never changes: add another. */
export const migrations: Record<string, Migration> = {
  "001-cell": { up: createCell },
  "002-fabric": { up: joinFabric },
};

async function createCell({ schema }: Kysely<unknown>): Promise<void> {
  const tables = [
    schema
      .createTable("log_head")
      .addColumn("verifier_key", "text", primary)
      .addColumn("size", "bigint", required)
      .addColumn("frontier", "blob", required)
      .addColumn("checkpoint", "text", required),
    schema
      .createTable("leaves")
      .addColumn("position", "integer", primary)
      .addColumn("id", "text", unique)
      .addColumn("at_ms", "bigint", required)
      .addColumn("kind", "text", required)
      .addColumn("principal", "text")
      .addColumn("model", "text")
      .addColumn("hash", "blob", required)
      .addColumn("salts", "text")
      .addColumn("statement", "text", required),
    schema
      .createTable("tree_nodes")
      .addColumn("level", "integer", required)
      .addColumn("position", "bigint", required)
      .addColumn("hash", "blob", required)
      .addPrimaryKeyConstraint("tree_nodes_key", ["level", "position"]),
    schema
      .createTable("open_turns")
      .addColumn("id", "text", primary)
      .addColumn("owner", "text", required)
      .addColumn("entry", "text", required)
      .addColumn("statement", "text", required),
    schema
      .createTable("principals")
      .addColumn("id", "text", primary)
      .addColumn("workspace", "text", required)
      .addColumn("user", "text", required)
      .addUniqueConstraint("principals_name", ["workspace", "user"]),
    schema
      .createTable("api_keys")
      .addColumn("id", "text", primary)
      .addColumn("hash", "text", unique)
      .addColumn("principal", "text", required)
      .addColumn("agent", "text")
      .addColumn("created_at_ms", "bigint", required)
      .addColumn("expires_at_ms", "bigint")
      .addColumn("revoked_at_ms", "bigint"),
    schema
      .createTable("usage")
      .addColumn("workspace", "text", required)
      .addColumn("user", "text", required)
      .addColumn("day", "text", required)
      .addColumn("organization", "text", required)
      .addColumn("key", "text", required)
      .addColumn("model", "text", required)
      .addColumn("agent", "text", required)
      .addColumn("session", "text", required)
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

async function joinFabric({ schema }: Kysely<unknown>): Promise<void> {
  const changes = [
    schema.alterTable("api_keys").addColumn("role", "text"),
    schema.alterTable("api_keys").addColumn("issuer", "text"),
    schema.alterTable("api_keys").addColumn("leased_until_ms", "bigint"),
    schema
      .createTable("fabric_records")
      .addColumn("name", "text", primary)
      .addColumn("version", "bigint", required)
      .addColumn("value", "text", required),
    schema
      .createTable("allowances")
      .addColumn("counter", "text", required)
      .addColumn("cell", "text", required)
      .addColumn("end_ms", "bigint", required)
      .addColumn("allowed", "bigint", required)
      .addColumn("revision", "bigint", required)
      .addPrimaryKeyConstraint("allowances_key", ["counter", "cell"]),
  ];
  for (const change of changes) await change.execute();
}
