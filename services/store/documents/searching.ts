import { setImmediate as breathe } from "node:timers/promises";
import { sql } from "kysely";
import type { Access } from "../../../cells/documents/access.ts";
import { limits } from "../../../cells/documents/limits.ts";
import { ranked, type Statistics, weightOf } from "../../../cells/documents/rank.ts";
import type { Database } from "../tables.ts";
import { audiencesOf, readableBy } from "./audiences.ts";
import { passagesWhere, type StoredPassage } from "./reading.ts";
import type { TextIndex, Weighted } from "./text-index.ts";
import { type Meaning, type Sketches, similarities } from "./vectors.ts";

export type Query = { terms: string[]; meaning?: Meaning | undefined; limit: number };

export type Hit = StoredPassage & { score: number; similarity?: number | undefined };

export type Hits = { hits: Hit[]; statistics: Statistics };

export type Finders = { db: Database; index: TextIndex; sketches: Sketches };

/** How many passages each of the two ways of finding hands on to be ranked. */
const shortlist = limits.results;

/** The rarest words make a shortlist, which is then ranked by all of them. Every step reads with `access`. */
export async function searchPassages(finders: Finders, access: Access, query: Query): Promise<Hits> {
  const { db, sketches } = finders;
  const { terms, meaning, limit } = query;
  const [audiences, holding] = await Promise.all([audiencesOf(db, access), holdingOf(db, access, terms)]);
  const statistics: Statistics = {
    passages: audiences.reduce((sum, { passages }) => sum + passages, 0),
    words: audiences.reduce((sum, { words }) => sum + words, 0),
    holding,
  };
  const ids = await byWords(finders, access, statistics, limit);
  if (meaning) for (const id of await sketches.nearest(audiences, meaning, shortlist)) ids.add(id);
  if (ids.size === 0) return { hits: [], statistics };
  const passages = await passagesWhere(db, access, sql`passages.id in (${sql.join([...ids])})`);
  const cosines = meaning && (await similarities(db, [...ids], meaning));
  const candidates = passages.map((passage) => ({ ...passage, similarity: cosines?.get(passage.id) }));
  return { hits: ranked(candidates, terms, statistics).slice(0, limit), statistics };
}

async function holdingOf(db: Database, access: Access, terms: string[]): Promise<Map<string, number>> {
  const rows = await db
    .selectFrom("audience_terms")
    .select(["term", sql<number>`sum(passages)`.as("passages")])
    .where("audience", "in", readableBy(access))
    .where("term", "in", ["", ...terms])
    .groupBy("term")
    .execute();
  return new Map(rows.map(({ term, passages }) => [term, passages]));
}

async function byWords(
  { db, index }: Finders,
  access: Access,
  statistics: Statistics,
  limit: number,
): Promise<Set<number>> {
  const ids = new Set<number>();
  const find = async (terms: Weighted[], all: boolean): Promise<void> => {
    for (const { id } of (await index.best(access, terms, all, shortlist).execute(db)).rows) ids.add(id);
  };
  const rest = [...statistics.holding]
    .sort(([, one], [, other]) => one - other)
    .map(([term, count]) => ({ term, count, weight: weightOf(statistics, term) }));
  while (rest.length > 0 && ids.size < limit) {
    let matches = 0;
    const affordable = rest.filter(({ count }) => {
      matches += count;
      return matches <= index.affordable;
    });
    const followed = rest.splice(0, Math.max(1, affordable.length));
    // Words that are too common to follow one by one are still rare together.
    await Promise.all([find(followed, false), rest.length > 1 && find(rest.slice(0, 3), true)]);
    // Lets commits in.
    if (rest.length > 0) await breathe();
  }
  return ids;
}
