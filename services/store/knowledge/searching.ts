import { type RawBuilder, sql } from "kysely";
import { type Statistics, weightOf } from "../../../cells/documents/rank.ts";
import type { Known } from "../../../cells/knowledge/entry.ts";
import type { Database } from "../tables.ts";
import { type EntryAccess, type Filter, matching, readEntries } from "./reading.ts";

export type Shortlist = { entries: Known[]; statistics: Statistics };

/** The most entries that a search looks at for one word, and the most that it hands on to be ranked. */
const maxMatches = 300;
const shortlisted = 24;

/** Words are counted only in the entries that this reader could be given, so that no hidden one moves a result. */
export async function shortlist(
  db: Database,
  access: EntryAccess,
  terms: string[],
  filter: Filter,
): Promise<Shortlist> {
  const { workspace } = access;
  const statistics: Statistics = { passages: 0, words: 0, holding: new Map() };
  const { rows: present } = await sql<{ term: string }>`
    select column1 as term from (values ${sql.join(["", ...new Set(terms)].map((term) => sql`(${term})`))}) as asked
    where exists (select 1 from knowledge_terms where workspace = ${workspace} and term = column1)`.execute(db);
  if (present.length === 0) return { entries: [], statistics };

  const holds = (term: string): RawBuilder<boolean> => sql`exists (select 1 from knowledge_terms as other
    where other.workspace = ${workspace} and other.term = ${term} and other.entry = word.entry)`;
  const open = sql`(select ${matching(access, filter)} from knowledge where knowledge.id = word.entry)`;
  const holding = async ([term, ...also]: string[]): Promise<string[]> => {
    // `case` has the other words checked before access, which costs more.
    const fits = also.length > 0 ? sql`case when ${sql.join(also.map(holds), sql` and `)} then ${open} end` : open;
    const { rows } = await sql<{ entry: string }>`
      select entry from knowledge_terms as word
      where word.workspace = ${workspace} and term = ${term} and ${fits} limit ${sql.lit(maxMatches)}`.execute(db);
    return rows.map(({ entry }) => entry);
  };
  const lists = await Promise.all(present.map(async ({ term }) => ({ term, ids: await holding([term]) })));
  statistics.holding = new Map(lists.map(({ term, ids }) => [term, ids.length]));
  statistics.passages = new Set(lists.flatMap(({ ids }) => ids)).size;

  // Words that are too common to follow one by one are still rare together.
  const common = lists.filter(({ ids }) => ids.length === maxMatches).slice(0, 4);
  const together = common.length > 1 ? await holding(common.map(({ term }) => term)) : [];
  for (const list of common) list.ids = [...new Set([...list.ids, ...together])];

  const weights = new Map<string, number>();
  for (const { term, ids } of lists) {
    const weight = weightOf(statistics, term);
    for (const id of ids) weights.set(id, (weights.get(id) ?? 0) + weight);
  }
  const best = [...weights].sort(([, one], [, other]) => other - one).slice(0, shortlisted);
  const ids = best.map(([id]) => id);
  return { entries: await readEntries(db, access, ids, filter), statistics };
}
