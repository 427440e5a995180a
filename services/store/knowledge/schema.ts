import { type Kysely, sql } from "kysely";
import type { Entry, Provenance } from "../../../cells/knowledge/entry.ts";
import { type ColumnTypes, primary, required } from "../columns.ts";

export type KnowledgeTables = {
  /** `party` is empty outside a clean room. `record` is the whole `Entry` as JSON; the other columns are for finding it. */
  knowledge: {
    id: string;
    workspace: string;
    party: string;
    author: string;
    label: string;
    provenance: Provenance;
    decided: Entry["decided"];
    stale: number;
    expires_at_ms: number | null;
    source_revision: number | null;
    created_at_ms: number;
    revision: number;
    record: string;
  };
  /** `source` is the one that an entry follows. It may also be derived from a `document` or another `entry`. */
  knowledge_sources: { entry: string; origin: string; kind: "source" | "document" | "entry" };
  /** One index for both stores. Rejected and retired entries have no rows. */
  knowledge_terms: { workspace: string; term: string; entry: string };
};

export async function keepKnowledge({ schema }: Kysely<unknown>, { text, dialect }: ColumnTypes): Promise<void> {
  const byKey = sql.raw(dialect === "sqlite" ? "without rowid" : "");
  let entries = schema.createTable("knowledge").addColumn("id", text, primary);
  for (const name of ["workspace", "party", "author", "label", "provenance", "decided"])
    entries = entries.addColumn(name, text, required);
  const steps = [
    entries
      .addColumn("stale", "integer", required)
      .addColumn("expires_at_ms", "bigint")
      .addColumn("source_revision", "bigint")
      .addColumn("created_at_ms", "bigint", required)
      .addColumn("revision", "bigint", required)
      .addColumn("record", text, required),
    schema.createIndex("knowledge_newest").on("knowledge").columns(["workspace", "created_at_ms", "id"]),
    schema
      .createTable("knowledge_sources")
      .addColumn("entry", text, required)
      .addColumn("origin", text, required)
      .addColumn("kind", text, required)
      .addPrimaryKeyConstraint("knowledge_sources_key", ["entry", "origin"])
      .modifyEnd(byKey),
    schema
      .createTable("knowledge_terms")
      .addColumn("workspace", text, required)
      .addColumn("term", text, required)
      .addColumn("entry", text, required)
      .addPrimaryKeyConstraint("knowledge_terms_key", ["workspace", "term", "entry"])
      .modifyEnd(byKey),
  ];
  for (const step of steps) await step.execute();
}
