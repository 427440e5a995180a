import { type Asker, accessOf, partyOf } from "../../cells/documents/access.ts";
import { limits } from "../../cells/documents/limits.ts";
import { ranked, type Statistics } from "../../cells/documents/rank.ts";
import { covers, minShareOfBest, topicsOf } from "../../cells/documents/relevance.ts";
import { termsOf } from "../../cells/documents/terms.ts";
import { isEntryId, type KnowledgePort, type Known } from "../../cells/knowledge/entry.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Who } from "../../cells/turn/site.ts";
import type { Library } from "../../cells/workspace/library.ts";
import { maskedFor } from "../../cells/workspace/masking.ts";
import { askerOf } from "../documents/asker.ts";
import { endsOf } from "../documents/finding.ts";
import type { EntryAccess, Filter } from "../store/knowledge/reading.ts";
import type { Store } from "../store/store.ts";

export type KnowledgeParts = { cell: Cell; store: Store };

type Found = { hits: { entry: Known; terms: string; score: number }[]; statistics: Statistics };

const idsAtOnce = 500;

export function entryAccess(cell: Cell, asker: Asker): EntryAccess {
  return { ...accessOf(asker), user: asker.user, party: partyOf(asker), nowMs: cell.nowMs() };
}

/** One that the asker may not read is one that does not exist. */
export async function findEntry({ cell, store }: KnowledgeParts, asker: Asker, id: string): Promise<Known> {
  const [entry] = /^[\w-]{1,64}$/.test(id) ? await store.readEntries(entryAccess(cell, asker), [id]) : [];
  if (entry) return entry;
  const recovery = "GET /v1/knowledge, or `cloister knowledge list`, shows those that you may read.";
  throw new Fault(notice("not_found", "There is no such entry.", { recovery }));
}

/** Ranked by the words that the reader sees, so that a match on a masked value confirms no guess at it. */
async function find({ cell, store }: KnowledgeParts, who: Who, query: string[], filter: Filter): Promise<Found> {
  const access = entryAccess(cell, askerOf(cell, who, "keep"));
  const { entries, statistics } = await store.shortlistEntries(access, query, filter);
  const words = entries.map(({ text }) => termsOf(maskedFor(cell, who, text)));
  statistics.words = (statistics.passages * words.flat().length) / Math.max(1, entries.length);
  const candidates = entries.map((entry, at) => ({ id: -entry.createdAtMs, terms: words[at]?.join(" ") ?? "", entry }));
  return { hits: ranked(candidates, query, statistics), statistics };
}

/** Candidates are among the results, so whoever shows them says which is which. */
export async function searchEntries(parts: KnowledgeParts, who: Who, query: string, limit: number): Promise<Known[]> {
  const terms = termsOf(maskedFor(parts.cell, who, query)).slice(0, limits.queryTerms);
  const { hits } = await find(parts, who, terms, { statuses: ["active", "candidate"] });
  return hits.slice(0, limit).map(({ entry }) => entry);
}

export function knowledgePort(parts: KnowledgeParts): KnowledgePort {
  const { cell } = parts;
  return {
    async relevant({ principal }, message, limit): Promise<Known[]> {
      const { provenance } = askerOf(cell, principal, "assist").workspace.assistant.knowledge;
      const topics = topicsOf(maskedFor(cell, principal, endsOf(message)));
      if (topics.length === 0) return [];
      const filter = { statuses: ["active"] as const, provenances: provenance };
      const { hits, statistics } = await find(parts, principal, topics.flat(), filter);
      const fitting = hits.filter(({ terms }) => covers(terms, topics, statistics));
      const least = minShareOfBest * (fitting[0]?.score ?? 0);
      return fitting.flatMap(({ entry, score }) => (score >= least ? entry : [])).slice(0, limit);
    },
  };
}

/** What derives from an entry is shown for as long as the entry can be read, as it is with a document. */
export function withEntries<Each extends Library>({ cell, store }: KnowledgeParts, library: Each): Each {
  const readable: Library["readable"] = async (who, ids) => {
    const documents = ids.filter((id) => !isEntryId(id));
    const [labels, entries] = [await library.readable(who, documents), ids.filter(isEntryId)];
    for (let at = 0; at < entries.length; at += idsAtOnce) {
      const access = entryAccess(cell, askerOf(cell, who, "keep"));
      for (const { id, label } of await store.readEntries(access, entries.slice(at, at + idsAtOnce)))
        labels.set(id, label);
    }
    return labels;
  };
  return { ...library, readable };
}
