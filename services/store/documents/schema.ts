import type { Kysely } from "kysely";
import type { ColumnTypes } from "../columns.ts";

export type DocumentTables = Record<never, never>;

export async function keepDocuments(_db: Kysely<unknown>, _types: ColumnTypes): Promise<void> {}
