import { type ColumnDefinitionBuilder, sql } from "kysely";
import type { Dialect } from "./tables.ts";

export const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();
export const primary = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.primaryKey().notNull();
export const unique = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.unique().notNull();

export const columnTypes = {
  // Only an `integer` key is the row's own id.
  sqlite: { dialect: "sqlite", text: "text", bytes: "blob", position: "integer", json: "text" },
  // Text is ordered by its bytes, as in SQLite, whatever the database's locale.
  postgres: { dialect: "postgres", text: sql`text collate "C"`, bytes: "bytea", position: "bigint", json: "jsonb" },
} as const;

export type ColumnTypes = (typeof columnTypes)[Dialect];
