import type { Kysely } from "kysely";
import type { ChangeTables } from "./changes/schema.ts";
import type { CouncilTables } from "./councils.ts";
import type { DocumentTables } from "./documents/schema.ts";
import type { TombstoneTables } from "./erase/tombstones.ts";
import type { InstructionTables } from "./instructions.ts";
import type { KnowledgeTables } from "./knowledge/schema.ts";
import type { CustodyTables } from "./moving/custody.ts";
import type { EvidenceTables } from "./proof/evidence.ts";
import type { SessionTables } from "./sessions/schema.ts";
import type { SignInTables } from "./sign-ins.ts";
import type { StepTables } from "./steps.ts";
import type { ToolPinTables } from "./tool-pins.ts";

export type Database = Kysely<Tables>;

export type Dialect = "sqlite" | "postgres";

export type Tables = ChangeTables &
  DocumentTables &
  CouncilTables &
  CustodyTables &
  EvidenceTables &
  InstructionTables &
  KnowledgeTables &
  SessionTables &
  SignInTables &
  StepTables &
  TombstoneTables &
  ToolPinTables & {
    /** One row. Every change to the log starts by updating it, which orders writers across processes. */
    log_head: { verifier_key: string; size: number; frontier: Buffer; checkpoint: string; erasures: number };
    leaves: {
      position: number;
      id: string;
      at_ms: number;
      /** A turn's outcome, or an action's name. */
      kind: string;
      principal: string | null;
      model: string | null;
      statement: string;
      hash: Buffer;
      salts: string | null;
    };
    tree_nodes: { level: number; position: number; hash: Buffer };
    /** `statement` becomes a leaf if the process `owner` dies. `entry` is the rest of its `JournalEntry`, as JSON. */
    open_turns: { id: string; owner: string; entry: string; statement: string };
    /** Times are by the database's clock. `steady_since_ms` is when the owner last came back from a silence. */
    leases: { owner: string; renewed_at_ms: number; steady_since_ms: number; lost_at_ms: number | null };
    principals: { id: string; workspace: string; user: string };
    api_keys: {
      id: string;
      hash: string;
      principal: string;
      agent: string | null;
      created_at_ms: number;
      expires_at_ms: number | null;
      revoked_at_ms: number | null;
      role: "operator" | "auditor" | null;
      issuer: string | null;
      leased_until_ms: number | null;
    };
    fabric_records: { name: string; version: number; value: string };
    allowances: { counter: string; cell: string; end_ms: number; allowed: number; revision: number };
    usage: {
      workspace: string;
      user: string;
      /** UTC, as YYYY-MM-DD. */
      day: string;
      organization: string;
      key: string;
      model: string;
      agent: string;
      session: string;
      input_tokens: number;
      cached_tokens: number;
      output_tokens: number;
      cost_micros: number;
      turns: number;
    };
  };
