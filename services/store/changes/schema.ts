import type { Kysely } from "kysely";
import { type ColumnTypes, primary, required } from "../columns.ts";

/** `record` is the whole, as JSON. */
export type ChangeTables = {
  changes: { id: string; workspace: string; principal: string; version: number; record: string };
  change_revisions: { change: string; number: number; record: string };
};

export async function keepChanges({ schema }: Kysely<unknown>, { text }: ColumnTypes): Promise<void> {
  const steps = [
    schema
      .createTable("changes")
      .addColumn("id", text, primary)
      .addColumn("version", "integer", required)
      .addColumn("workspace", text, required)
      .addColumn("principal", text, required)
      .addColumn("record", text, required),
    schema.createIndex("changes_of_workspace").on("changes").columns(["workspace", "id"]),
    schema.createIndex("changes_of_principal").on("changes").column("principal"),
    schema
      .createTable("change_revisions")
      .addColumn("change", text, required)
      .addColumn("number", "integer", required)
      .addColumn("record", text, required)
      .addPrimaryKeyConstraint("change_revisions_key", ["change", "number"]),
  ];
  for (const step of steps) await step.execute();
}
