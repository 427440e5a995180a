import type { Kysely } from "kysely";
import type { ColumnTypes } from "./columns.ts";
import type { Log } from "./log.ts";
import type { Database } from "./tables.ts";

export type ToolPinTables = Record<never, never>;

export type ToolPinStore = Record<never, never>;

export async function pinTools(_db: Kysely<unknown>, _types: ColumnTypes): Promise<void> {}

export function toolPinStore(_db: Database, _log: Log): ToolPinStore {
  return {};
}
