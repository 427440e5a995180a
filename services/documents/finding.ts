import { type Access, accessOf } from "../../cells/documents/access.ts";
import { limits } from "../../cells/documents/limits.ts";
import { covers, minShareOfBest, namingOf, topicsOf } from "../../cells/documents/relevance.ts";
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

/** How many of the best passages are tested for relevance. */
const considered = 16;

export function shown(cell: Cell, { principal }: Reader, found: StoredPassage): Passage {
  const { documentId, document, label, number, page, text } = found;
  return { documentId, document, label, number, ...(page && { page }), text: maskedFor(cell, principal, text) };
}

export function finderOfPassages({ cell, store, embedder }: Parts): Pick<Library, "search" | "relevant"> {
  const accessFor = ({ principal }: Reader): Access => accessOf(askerOf(cell, principal, "assist"));

  /** A passage that matches only by a masked value would confirm a guess at that value. */
  function showing(reader: Reader, hits: Hit[], terms: string[]): Passage[] {
    return hits.flatMap((hit) => {
      const passage = shown(cell, reader, hit);
      if (passage.text === hit.text) return passage;
      const [all, visible] = [new Set(termsOf(hit.text)), new Set(termsOf(passage.text))];
      const matching = terms.filter((term) => all.has(term));
      return matching.length > 0 && !matching.some((term) => visible.has(term)) ? [] : passage;
    });
  }

  /** The first passages of the documents that a message names, if it names any. */
  async function named(access: Access, message: string, topics: string[][]): Promise<Hit[]> {
    const words = [
      ...topics.flat(),
      ...(message.slice(-limits.queryLength).match(/\S+\.\w+/g) ?? []).flatMap(termsOfName),
    ];
    const terms = [...new Set(words)].slice(0, limits.queryTerms).map(asNameTerm);
    const { hits } = await store.searchPassages(access, { terms, limit: limits.results });
    const namings = hits.map(({ document }) => namingOf(message, topics, document));
    const best = Math.max(...namings);
    return hits.filter((_, at) => best > 0 && namings[at] === best);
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
      const access = accessFor(reader);
      const half = limits.queryLength / 2;
      // A long message has its question at either end.
      const ends = whole.length > 2 * half ? `${whole.slice(-half)}\n${whole.slice(0, half)}` : whole;
      if (limit < 1 || (await store.audiencesOf(access)).length === 0) return [];
      const message = maskedFor(cell, reader.principal, ends);
      const topics = topicsOf(message);
      const query = { terms: topics.flat(), limit: Math.max(limit, considered) };
      const [{ hits, statistics }, openings] = await Promise.all([
        store.searchPassages(access, query),
        named(access, message, topics),
      ]);
      const fits = (hit: Hit): boolean => covers(hit.terms, topics, statistics);
      if (openings.length === 0 && !hits.some(fits)) return [];

      // Words decide whether anything is relevant, since a cosine means something else for each model.
      const meaning = await embedder.meaningOf(reader, message);
      const now = accessFor(reader);
      const ordered =
        meaning || now.keys.join() + now.labels !== access.keys.join() + access.labels
          ? (await store.searchPassages(now, { ...query, meaning })).hits
          : hits;
      const best = ordered[0]?.score ?? 0;
      const strong = ordered.filter((hit) => hit.score >= minShareOfBest * best);
      const asked = new Set(openings.flatMap(({ document }) => termsOfName(document)));
      const onlyNames = openings.length > 0 && query.terms.every((term) => asked.has(term));
      const chosen = new Map<number, Hit>();
      const isNamed = (hit: Hit): boolean => openings.some(({ documentId }) => documentId === hit.documentId);
      if (!onlyNames)
        for (const hit of strong.filter((each, at) => at === 0 || fits(each) || isNamed(each))) chosen.set(hit.id, hit);
      for (const { id, documentId } of openings.slice(0, limit)) {
        const start = await store.readPassages(now, id, Math.ceil(limit / openings.length));
        for (const passage of start)
          if (passage.documentId === documentId) chosen.set(passage.id, { ...passage, score: 0 });
      }
      return showing(reader, [...chosen.values()].slice(0, limit), query.terms);
    },
  };
}
