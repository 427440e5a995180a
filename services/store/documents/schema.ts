import { type Kysely, sql } from "kysely";
import { type ColumnTypes, primary, required } from "../columns.ts";

export type DocumentTables = {
  /** One row. Every change to documents starts by updating it, which orders writers and numbers their rows. */
  document_serial: { id: number; last: number };
  /** `party` is empty outside a clean room. `readers` is JSON. */
  documents: {
    id: string;
    workspace: string;
    name: string;
    party: string;
    uploader: string;
    label: string;
    readers: string;
    format: string;
    bytes: number;
    revision: number;
    updated_at_ms: number;
  };
  /** A document as it was written, and as other parties see it. Its passages have the ids from `first` on. */
  document_forms: {
    document: string;
    aliased: number;
    audience: string;
    name: string;
    first: number;
    passages: number;
  };
  /** Forms that the same people may read. Access is decided, and words are counted, for a whole audience. */
  audiences: { id: string; workspace: string; label: string; passages: number; words: number };
  audience_keys: { audience: string; key: string };
  audience_terms: { audience: string; term: string; passages: number };
  passages: { id: number; audience: string; document: string; page: number | null; terms: string; text: string };
  /** `model` is empty until a passage is embedded. */
  passage_vectors: {
    id: number;
    audience: string;
    model: string;
    serial: number;
    sketch: Buffer | null;
    vector: Buffer | null;
  };
};

/** It is derived from `passages`, in each store's own way. On SQLite, more tables begin with this name. */
export const indexTable = "passage_index";

export async function keepDocuments(db: Kysely<unknown>, types: ColumnTypes): Promise<void> {
  const { schema } = db;
  const { text, bytes, position, dialect } = types;
  const steps = [
    schema.createTable("document_serial").addColumn("id", "integer", primary).addColumn("last", "bigint", required),
    schema
      .createTable("documents")
      .addColumn("id", text, primary)
      .addColumn("workspace", text, required)
      .addColumn("name", text, required)
      .addColumn("party", text, required)
      .addColumn("uploader", text, required)
      .addColumn("label", text, required)
      .addColumn("readers", text, required)
      .addColumn("format", text, required)
      .addColumn("bytes", "bigint", required)
      .addColumn("revision", "bigint", required)
      .addColumn("updated_at_ms", "bigint", required)
      .addUniqueConstraint("documents_name", ["workspace", "name", "party"]),
    schema
      .createTable("document_forms")
      .addColumn("document", text, required)
      .addColumn("aliased", "integer", required)
      .addColumn("audience", text, required)
      .addColumn("name", text, required)
      .addColumn("first", "bigint", required)
      .addColumn("passages", "integer", required)
      .addPrimaryKeyConstraint("document_forms_key", ["document", "audience"]),
    schema.createIndex("document_forms_name").on("document_forms").columns(["audience", "name"]),
    schema
      .createTable("audiences")
      .addColumn("id", text, primary)
      .addColumn("workspace", text, required)
      .addColumn("label", text, required)
      .addColumn("passages", "bigint", required)
      .addColumn("words", "bigint", required),
    schema.createIndex("audiences_workspace").on("audiences").column("workspace"),
    schema
      .createTable("audience_keys")
      .addColumn("audience", text, required)
      .addColumn("key", text, required)
      .addPrimaryKeyConstraint("audience_keys_key", ["audience", "key"]),
    schema
      .createTable("audience_terms")
      .addColumn("audience", text, required)
      .addColumn("term", text, required)
      .addColumn("passages", "integer", required)
      .addPrimaryKeyConstraint("audience_terms_key", ["audience", "term"])
      .modifyEnd(sql.raw(dialect === "sqlite" ? "without rowid" : "")),
    schema
      .createTable("passages")
      .addColumn("id", position, primary)
      .addColumn("audience", text, required)
      .addColumn("document", text, required)
      .addColumn("page", "integer")
      .addColumn("terms", text, required)
      .addColumn("text", text, required),
    schema
      .createTable("passage_vectors")
      .addColumn("id", position, primary)
      .addColumn("audience", text, required)
      .addColumn("model", text, required)
      .addColumn("serial", "bigint", required)
      .addColumn("sketch", bytes)
      .addColumn("vector", bytes),
    schema.createIndex("passage_vectors_model").on("passage_vectors").columns(["audience", "model", "serial"]),
  ];
  for (const step of steps) await step.execute();
  for (const statement of indexes[dialect]) await sql.raw(statement).execute(db);
}

const indexes = {
  sqlite: [
    `create virtual table ${indexTable} using fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)`,
    `insert into ${indexTable} (${indexTable}, rank) values ('secure-delete', 1)`,
    `create table ${indexTable}_leftovers (id integer primary key, audience text not null, terms text not null)`,
    // Checks a match's audience without reading its text.
    "create index passages_audience on passages (id, audience)",
  ],
  postgres: [
    `create table ${indexTable} (id bigint primary key, audience text collate "C" not null, terms tsvector not null)`,
    // Every search reads the whole list of pending entries.
    `create index passage_index_terms on ${indexTable} using gin (terms) with (gin_pending_list_limit = 512)`,
  ],
};
