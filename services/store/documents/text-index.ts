import { setImmediate as breathe } from "node:timers/promises";
import { type RawBuilder, sql } from "kysely";
import type { Access } from "../../../cells/documents/access.ts";
import { inChunks } from "../chunks.ts";
import type { Database, Dialect } from "../tables.ts";
import { readableBy, tagOfAudience, tagOfWorkspace } from "./audiences.ts";

export type Indexed = { id: number; audience: string; terms: string };

export type Weighted = { term: string; weight: number };

/** The most matches of one word that a search looks at. */
const maxMatches = 4000;

/** FTS5 or tsvector. Terms hold only letters and digits, so that none can be a query's syntax. */
export type TextIndex = {
  add(db: Database, rows: Indexed[]): Promise<void>;
  /** For passages that are about to be deleted. What is slow it leaves to `sweep`. */
  remove(db: Database, which: RawBuilder<boolean>): Promise<void>;
  /** Erases what `remove` left, in transactions that are short enough for other commits to go on. */
  sweep(db: Database): Promise<void>;
  /** How many matches one query may walk, if it can choose its words. */
  affordable: number;
  /** The readable passages that hold the most weight of these terms. With `all`, only those that hold every one. */
  best(access: Access, terms: Weighted[], all: boolean, limit: number): RawBuilder<{ id: number }>;
};

function tagged({ audience, terms }: Indexed): string {
  const tag = tagOfAudience(audience);
  return terms && tag + [...new Set(terms.split(" "))].join(` ${tag}`);
}

/** A transaction of SQLite that overwrites what it frees. FTS5 writes as it commits, so the setting must outlast that. */
export function erasing<Result>(db: Database, work: (transaction: Database) => Promise<Result>): Promise<Result> {
  return db.connection().execute(async (connection) => {
    await sql`pragma secure_delete = on`.execute(connection);
    try {
      return await connection.transaction().execute(work);
    } finally {
      await sql`pragma secure_delete = off`.execute(connection);
    }
  });
}

async function sweepSome(db: Database): Promise<void> {
  const { rows } = await sql<Indexed>`
    delete from passage_index_leftovers where id in (select id from passage_index_leftovers order by id limit 24)
    returning id, audience, terms`.execute(db);
  await sql`
    insert into passage_index (passage_index, rowid, terms)
    select 'delete', value ->> 0, value ->> 1 from json_each(${asJson(rows)})`.execute(db);
}

const asJson = (rows: Indexed[]): string => JSON.stringify(rows.map((row) => [row.id, tagged(row)]));

const fts5: TextIndex = {
  async add(db, rows): Promise<void> {
    // One statement, since FTS5 writes a segment for each.
    await sql`insert into passage_index (rowid, terms) select value ->> 0, value ->> 1 from json_each(${asJson(rows)})`.execute(
      db,
    );
  },
  async remove(db, which): Promise<void> {
    await sql`insert into passage_index_leftovers select id, audience, terms from passages where ${which}`.execute(db);
  },
  async sweep(db): Promise<void> {
    while ((await sql`select 1 from passage_index_leftovers limit 1`.execute(db)).rows.length > 0) {
      await erasing(db, sweepSome);
      await breathe();
    }
  },
  affordable: 3000,
  best(access, terms, all, limit): RawBuilder<{ id: number }> {
    const tag = tagOfWorkspace(access.workspace);
    const each = terms.map(({ term, weight }) => ({ query: `"${tag}${term}"`, weight }));
    const queries = all ? [{ query: each.map(({ query }) => query).join(" AND "), weight: 1 }] : each;
    const matches = queries.map(
      ({ query, weight }) => sql`select * from (
        select id, ${weight} as weight from passage_index
        cross join passages indexed by passages_audience on id = passage_index.rowid
        where passage_index match ${query} and audience in readable limit ${sql.lit(maxMatches)})`,
    );
    return sql`
      with readable as materialized ${readableBy(access)}
      select id from (${sql.join(matches, sql` union all `)}) group by id order by sum(weight) desc, id limit ${limit}`;
  },
};

const tsvector: TextIndex = {
  add: (db, rows) =>
    inChunks(rows, (chunk) => {
      const values = chunk.map(
        (row) => sql`(${row.id}, ${row.audience}, array_to_tsvector(string_to_array(${tagged(row)}, ' ')))`,
      );
      return sql`insert into passage_index values ${sql.join(values)}`.execute(db);
    }),
  async remove(db, which): Promise<void> {
    await sql`delete from passage_index where ${which}`.execute(db);
  },
  async sweep(): Promise<void> {},
  affordable: 1200,
  best(access, terms, all, limit): RawBuilder<{ id: number }> {
    const tag = tagOfWorkspace(access.workspace);
    const each = terms.map(({ term, weight }) => ({ query: `'${tag}${term}'`, weight }));
    const weights = each.map(({ query, weight }) => sql`(terms @@ ${query}::tsquery)::int * ${weight}::float8`);
    // The array keeps the planner from walking a whole audience, and the limit from ranking all of it.
    return sql`
      select id from (
        select id, terms from passage_index
        where terms @@ ${each.map(({ query }) => query).join(all ? " & " : " | ")}::tsquery
        and audience = any(array${readableBy(access)}) limit ${sql.lit(maxMatches)}) as matches
      order by ${sql.join(weights, sql` + `)} desc, id limit ${limit}`;
  },
};

export const textIndexes: Record<Dialect, TextIndex> = { sqlite: fts5, postgres: tsvector };

/** Fills an empty index from the passages. */
export async function rebuildIndex(db: Database, dialect: Dialect): Promise<void> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const rows: Indexed[] = await db
      .selectFrom("passages")
      .select(["id", "audience", "terms"])
      .where("id", ">", after)
      .orderBy("id")
      .limit(1024)
      .execute();
    await textIndexes[dialect].add(db, rows);
    after = rows.at(-1)?.id;
  }
}
