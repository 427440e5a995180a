import { z } from "zod";
import { bindEntry } from "../../cells/knowledge/context.ts";
import type { BuiltIn } from "../../cells/session/built-in.ts";
import { openSourceIds } from "../../cells/session/sources.ts";
import { propose } from "../knowledge/curating.ts";
import { searchEntries } from "../knowledge/finding.ts";
import { entryText } from "../knowledge/text.ts";
import type { Store } from "../store/store.ts";
import { operation } from "./operation.ts";

const entriesAtOnce = 5;

export const knowledgeOperations = (store: Store): BuiltIn[] => [
  operation(
    ["knowledge_search", "read", "Searches the workspace's knowledge, also entries that nobody has reviewed."],
    z.strictObject({ query: z.string().trim().min(1).max(500) }),
    async (run, { query }) => {
      const { cell, caller } = run.turn;
      const found = await searchEntries({ cell, store }, caller.principal, query, entriesAtOnce);
      if (found.length === 0) return { status: "success", text: "Nothing was found." };
      // As JSON, no text can pass itself off as another entry, or as reviewed.
      const results = found.map((entry) => ({
        id: entry.id,
        reviewed: entry.decided === "active",
        provenance: entry.provenance,
        text: bindEntry(run, entry),
      }));
      return { status: "success", text: JSON.stringify(results), untrusted: true };
    },
  ),
  operation(
    [
      "knowledge_propose",
      "write",
      "Proposes a fact for the workspace's knowledge. Other members can read it, and a person reviews it.",
    ],
    z.strictObject({ text: entryText }),
    async ({ turn: { cell, caller, label }, session }, { text }, id) => {
      const proposal = { id, text, by: "model" as const, label, origins: openSourceIds(session.state.sources) };
      const entry = await propose({ cell, store }, caller.principal, proposal);
      return { json: { id: entry.id, status: entry.decided } };
    },
  ),
];
