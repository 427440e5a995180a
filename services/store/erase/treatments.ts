import type { Tables } from "../tables.ts";

/** `kept`: it holds nothing that a person wrote, and no name but those that the policy gives. */
export type Treatment = readonly [how: "deleted" | "unnamed" | "kept", what: string];

/** What `erase` does to each table. A test holds that no migration adds one without saying so here. */
export const treatments: Record<keyof Tables | "passage_index", Treatment> = {
  sessions: ["deleted", "theirs; in others', summaries, aliases and passages from a document that is gone"],
  messages: ["deleted", "theirs, with ratings; others' answers from a document that is gone; their replies in results"],
  decisions: ["deleted", "theirs, and those from a document that is gone; in the rest, their name and answers"],
  changes: ["deleted", "theirs, and those from a document that is gone; in the rest, their name and comments"],
  change_revisions: ["deleted", "with the change"],
  notes: ["deleted", "theirs, and those from a document that is gone"],
  council_definitions: ["deleted", "the versions that they stored"],
  documents: ["deleted", "those that they uploaded; in the rest, their name among the readers"],
  document_forms: ["deleted", "with the document"],
  passages: ["deleted", "with the document"],
  passage_vectors: ["deleted", "with the document"],
  passage_index: ["deleted", "with the document; on SQLite it is built again"],
  audiences: ["deleted", "with its last document; one that named them gets a random id"],
  audience_keys: ["deleted", "with the audience, and those that name them"],
  audience_terms: ["deleted", "with the last passage that holds the word"],
  knowledge: [
    "deleted",
    "theirs, and those from a document or an entry that is gone; in the rest, their name as reviewer",
  ],
  knowledge_sources: ["deleted", "with the entry"],
  knowledge_terms: ["deleted", "with the entry"],
  sign_ins: ["deleted", "all their sign-ins and links, with their groups"],
  allowances: ["deleted", "those of their own budget"],
  leaves: ["unnamed", "the salts go; the statement has only an opaque id"],
  journal_steps: [
    "unnamed",
    "the words and salts go: theirs, and those from a document that is gone or a session that they answered in",
  ],
  open_turns: ["unnamed", "the name, tags and salts go"],
  principals: ["unnamed", "a stand-in takes the name's place"],
  api_keys: ["unnamed", "revoked; the hash stays, so that no other cell can bring the key back"],
  usage: ["unnamed", "the sums stay under the stand-in, without tags"],
  evidence: ["kept", "policies, certificates, checkpoints and successions"],
  fabric_records: ["kept", "what the root signed"],
  instructions: ["kept", "an organisation's own, as in the policy; they name no author"],
  log_head: ["kept", "hashes"],
  tree_nodes: ["kept", "hashes"],
  leases: ["kept", "processes"],
  document_serial: ["kept", "a number"],
  tool_pins: ["kept", "tools' definitions"],
  custody: ["kept", "where a workspace is in a move"],
  tombstones: ["kept", "random ids"],
};
