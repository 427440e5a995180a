import { type Access, accessOf } from "../../cells/documents/access.ts";
import { limits } from "../../cells/documents/limits.ts";
import { covers, minShareOfBest, namingOf, speaksOfTheDocument, topicsOf } from "../../cells/documents/relevance.ts";
import { asNameTerm, termsOf, termsOfName } from "../../cells/documents/terms.ts";
import type { Cell } from "../../cells/turn/ports.ts";
import type { Library, Passage, Reader } from "../../cells/workspace/library.ts";
import { maskedFor } from "../../cells/workspace/masking.ts";
import type { StoredPassage } from "../store/documents/reading.ts";
import type { Hit } from "../store/documents/searching.ts";
import type { Store } from "../store/store.ts";
import { askerOf } from "./asker.ts";
import type { Embedder } from "./embedder.ts";

type Parts = { cell: Cell; store: Store; embedder: Embedder };

type Opening = Pick<StoredPassage, "id" | "documentId" | "document">;

/** How many of the best passages are tested for relevance. */
const considered = 16;

export function shown(cell: Cell, { principal }: Reader, found: StoredPassage): Passage {
  const { documentId, document, label, number, page, text } = found;
  return { documentId, document, label, number, ...(page && { page }), text: maskedFor(cell, principal, text) };
}

export function finderOfPassages({ cell, store, embedder }: Parts): Pick<Library, "search" | "relevant"> {
  const accessFor = ({ principal }: Reader): Access => accessOf(askerOf(cell, principal, "assist"));

  /** A passage that matches only by a masked value would confirm a guess at that value. */
  function showing(reader: Reader, hits: StoredPassage[], terms: string[]): Passage[] {
    return hits.flatMap((hit) => {
      const passage = shown(cell, reader, hit);
      if (passage.text === hit.text) return passage;
      const [all, visible] = [new Set(termsOf(hit.text)), new Set(termsOf(passage.text))];
      const matching = terms.filter((term) => all.has(term));
      return matching.length > 0 && !matching.some((term) => visible.has(term)) ? [] : passage;
    });
  }

  return {
    async search(reader, written, limit): Promise<Passage[]> {
      accessFor(reader);
      const query = maskedFor(cell, reader.principal, written.slice(0, limits.queryLength));
      const terms = termsOf(query).slice(0, limits.queryTerms);
      const meaning = query.trim() ? await embedder.meaningOf(reader, query) : undefined;
      const wanted = { terms, meaning, limit: Math.min(limit, limits.results) };
      return showing(reader, (await store.searchPassages(accessFor(reader), wanted)).hits, terms);
    },

    async relevant(reader, whole, limit): Promise<Passage[]> {
      const [policy, access] = [cell.policy(), accessFor(reader)];
      if (limit < 1 || (await store.audiencesOf(access)).length === 0) return [];
      const message = maskedFor(cell, reader.principal, endsOf(whole));
      const topics = topicsOf(message);
      const query = { terms: topics.flat(), limit: Math.max(limit, considered) };
      const { hits, statistics } = await store.searchPassages(access, query);
      const named = (await documentsNamedIn(store, access, message, topics)).slice(0, limit);
      const fits = (hit: Hit): boolean =>
        covers(hit.terms, topics, statistics) || named.some(({ documentId }) => documentId === hit.documentId);
      // Words decide whether anything is relevant, since a cosine means something else for each model.
      if (named.length === 0 && !hits.some(fits)) return [];

      const meaning = await embedder.meaningOf(reader, message);
      const now = accessFor(reader);
      const again = meaning !== undefined || cell.policy() !== policy;
      const ordered = again ? (await store.searchPassages(now, { ...query, meaning })).hits : hits;
      const least = minShareOfBest * (ordered[0]?.score ?? 0);
      const strong = ordered.filter((hit, at) => hit.score >= least && (fits(hit) || (at === 0 && named.length === 0)));
      // A request that only names a document is answered from its beginning.
      const inNames = new Set(named.flatMap(({ document }) => termsOfName(document)));
      const chosen: StoredPassage[] = query.terms.every((term) => inNames.has(term)) ? [] : strong;
      for (const { id, documentId } of named) {
        const opening = await store.readPassages(now, id, Math.ceil(limit / named.length));
        chosen.push(
          ...opening.filter((each) => each.documentId === documentId && !chosen.some((one) => one.id === each.id)),
        );
      }
      return showing(reader, chosen.slice(0, limit), query.terms);
    },
  };
}

/** A long message has its question at either end. */
export function endsOf(message: string): string {
  const half = limits.queryLength / 2;
  return message.length > 2 * half ? `${message.slice(-half)}\n${message.slice(0, half)}` : message;
}

/** Each by its first passage. */
async function documentsNamedIn(store: Store, access: Access, message: string, topics: string[][]): Promise<Opening[]> {
  if (speaksOfTheDocument(message, topics)) {
    const all = await store.listDocuments(access, { limit: 2 });
    return all.length === 1 ? all.map(({ first, id, name }) => ({ id: first, documentId: id, document: name })) : [];
  }
  const words = [...(message.match(/[^\s.]{1,255}\.\w+/g) ?? []).flatMap(termsOfName), ...topics.flat()];
  const terms = [...new Set(words)].slice(0, limits.queryTerms).map(asNameTerm);
  const { hits } = await store.searchPassages(access, { terms, limit: limits.results });
  const namings = hits.map(({ document }) => namingOf(message, topics, document));
  const best = Math.max(...namings);
  return hits.filter((_, at) => best > 0 && namings[at] === best);
}
