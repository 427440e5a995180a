import { type RawBuilder, sql } from "kysely";
import type { Tables } from "../tables.ts";

type Condition = (workspace: string) => RawBuilder<boolean>;

export type Cargo = {
  /** Its primary key. */
  key: string[];
  /** The workspace's rows. */
  of: Condition;
  /** The rows to send, where those are more. */
  sent?: Condition;
  /** The columns that can be long, by which a page is cut. */
  long?: string[];
  binary?: string[];
  /** Where a row's label is. */
  label?: "column" | "record";
  /** The columns that hold a passage's id, which each store gives out itself. */
  passageIds?: string[];
};

const named: Condition = (workspace) => sql`workspace = ${workspace}`;

const under =
  (column: string, parent: string): Condition =>
  (workspace): RawBuilder<boolean> =>
    sql`${sql.raw(column)} in (select id from ${sql.table(parent)} where workspace = ${workspace})`;

const ofAudience = under("audience", "audiences");

/** The expression keeps the planner on the key: by the audience's index it would sort all the rows for each page. */
const byIdOfAudience = under("audience || ''", "audiences");

/** What follows a counter's measure, window and end. */
const owner = sql`ltrim(ltrim(counter, 'abcdefghijklmnopqrstuvwxyz '), '0123456789')`;

const keysWhere = (which: RawBuilder<boolean>): RawBuilder<string> =>
  sql`(select ' key ' || api_keys.id from api_keys join principals on principals.id = principal where ${which})`;

const ownBudgets: Condition = (workspace) => sql`(${owner} = ${` workspace ${workspace}`}
  or substr(${owner}, 1, ${sql.lit(workspace.length + 7)}) = ${` user ${workspace} `}
  or ${owner} in ${keysWhere(named(workspace))})`;

/** Nothing says whose a token's or a sign-in's counter is, so those are copied, and left to expire. */
const possibleBudgets: Condition = (workspace) => sql`(${ownBudgets(workspace)}
  or (${owner} like ' key %' and ${owner} not in ${keysWhere(sql`workspace <> ${workspace}`)}))`;

/**
 * How each table moves, or else why its rows are not copied. A row's parent comes before it.
 * A test holds that no migration adds a table without saying so here.
 */
const tables: Record<keyof Tables | "passage_index", Cargo | string> = {
  sessions: { key: ["id"], of: named, long: ["state"], label: "column" },
  messages: { key: ["session", "seq"], of: under("session", "sessions"), long: ["parts", "details"] },
  decisions: { key: ["id"], of: named, long: ["record"] },
  notes: { key: ["id"], of: under("principal", "principals"), label: "record" },
  council_definitions: { key: ["workspace", "name", "version"], of: named, long: ["yaml"] },
  changes: { key: ["id"], of: named, long: ["record"], label: "record" },
  change_revisions: { key: ["change", "number"], of: under("change", "changes"), long: ["record"] },
  documents: { key: ["id"], of: named, long: ["readers"], label: "column" },
  audiences: { key: ["id"], of: named },
  audience_keys: { key: ["audience", "key"], of: ofAudience },
  audience_terms: { key: ["audience", "term"], of: ofAudience },
  document_forms: { key: ["document", "audience"], of: ofAudience, passageIds: ["first"] },
  passages: { key: ["id"], of: byIdOfAudience, long: ["text", "terms"], passageIds: ["id"] },
  passage_vectors: { key: ["id"], of: byIdOfAudience, binary: ["sketch", "vector"], passageIds: ["id"] },
  knowledge: { key: ["id"], of: named, long: ["record"], label: "column" },
  knowledge_sources: { key: ["entry", "origin"], of: under("entry", "knowledge") },
  knowledge_terms: { key: ["workspace", "term", "entry"], of: named },
  allowances: { key: ["counter", "cell"], of: ownBudgets, sent: possibleBudgets },
  passage_index: "each store makes its own from the passages",
  instructions: "the organisation's go with the inventory, and stay too while another of its workspaces does",
  principals: "each cell has its own ids, so rows travel under the user's name",
  usage: "each cell counts the turns that it ran, and the API adds them up",
  api_keys: "every cell has them",
  sign_ins: "they are for one cell's address",
  leaves: "the cell's own log; the salts of the sessions' receipts are deleted",
  log_head: "the cell's own log",
  tree_nodes: "the cell's own log",
  open_turns: "they end in the cell's own log",
  evidence: "it vouches for the cell's own log",
  journal_steps: "only a device has any, and a device is no home",
  tombstones: "they stop work that is under way on this cell",
  custody: "each cell's own part in a move",
  fabric_records: "every cell has them",
  leases: "the cell's processes",
  document_serial: "the new home numbers the passages again",
  tool_pins: "of the cell's own tool servers",
};

export const consideredTables = Object.keys(tables);

export const cargo = new Map(
  Object.entries(tables).filter((entry): entry is [string, Cargo] => typeof entry[1] !== "string"),
);

export function cargoOf(table: string): Cargo {
  const found = cargo.get(table);
  if (!found) throw new Error("No such table moves.");
  return found;
}

export const keyOf = ({ key }: Cargo): RawBuilder<unknown> => sql.join(key.map((column) => sql.ref(column)));
