import { type Kysely, sql } from "kysely";
import type { Session } from "../../../cells/session/state.ts";
import type { HumanDecision } from "../../../cells/tools/decision.ts";
import { type ColumnTypes, primary, required } from "../columns.ts";

export type SessionTables = {
  sessions: Pick<
    Session,
    "id" | "principal" | "workspace" | "title" | "mode" | "model" | "status" | "owner" | "revision" | "length"
  > & {
    label: string | null;
    wake_at_ms: number | null;
    created_at_ms: number;
    updated_at_ms: number;
    state: string;
  };
  /** `details` is the rest of the message, as JSON. */
  messages: { session: string; seq: number; id: string; parts: string; details: string; rating: "up" | "down" | null };
  /** `shared` is 1 where someone else than the asker decides. `record` is the whole, as JSON. */
  decisions: Pick<HumanDecision, "id" | "session" | "workspace" | "principal" | "status" | "binding"> & {
    scope: string | null;
    shared: number;
    expires_at_ms: number;
    record: string;
  };
  notes: { id: string; principal: string; record: string };
};

export async function keepSessions({ schema }: Kysely<unknown>, { text, json }: ColumnTypes): Promise<void> {
  const changes = [
    schema
      .createTable("sessions")
      .addColumn("id", text, primary)
      .addColumn("principal", text, required)
      .addColumn("workspace", text, required)
      .addColumn("title", text)
      .addColumn("label", text)
      .addColumn("mode", text, required)
      .addColumn("model", text, required)
      .addColumn("status", text, required)
      .addColumn("owner", text)
      .addColumn("wake_at_ms", "bigint")
      .addColumn("revision", "bigint", required)
      .addColumn("length", "bigint", required)
      .addColumn("created_at_ms", "bigint", required)
      .addColumn("updated_at_ms", "bigint", required)
      .addColumn("state", text, required),
    schema.createIndex("sessions_of_principal").on("sessions").columns(["principal", "updated_at_ms"]),
    schema.createIndex("sessions_by_age").on("sessions").columns(["workspace", "updated_at_ms"]),
    // Idle sessions are in no index that a sweep reads.
    schema.createIndex("sessions_running").on("sessions").column("owner").where(sql.ref("owner"), "is not", null),
    schema
      .createIndex("sessions_waiting")
      .on("sessions")
      .column("wake_at_ms")
      .where(sql.ref("wake_at_ms"), "is not", null),
    schema
      .createTable("messages")
      .addColumn("session", text, required)
      .addColumn("seq", "bigint", required)
      .addColumn("id", text, required)
      .addColumn("rating", text)
      .addColumn("details", text, required)
      .addColumn("parts", json, required)
      .addPrimaryKeyConstraint("messages_key", ["session", "seq"])
      .addUniqueConstraint("messages_id", ["session", "id"]),
    schema
      .createTable("decisions")
      .addColumn("id", text, primary)
      .addColumn("session", text, required)
      .addColumn("workspace", text, required)
      .addColumn("principal", text, required)
      .addColumn("status", text, required)
      .addColumn("binding", text)
      .addColumn("scope", text)
      .addColumn("shared", "integer", required)
      .addColumn("expires_at_ms", "bigint", required)
      .addColumn("record", text, required),
    schema.createIndex("decisions_of_session").on("decisions").columns(["session", "status"]),
    schema.createIndex("decisions_of_principal").on("decisions").columns(["principal", "binding"]),
    schema.createIndex("decisions_shared").on("decisions").columns(["workspace", "shared", "status"]),
    schema
      .createTable("notes")
      .addColumn("id", text, primary)
      .addColumn("principal", text, required)
      .addColumn("record", text, required),
    schema.createIndex("notes_of_principal").on("notes").column("principal"),
  ];
  for (const change of changes) await change.execute();
}
