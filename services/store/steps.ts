import type { Kysely } from "kysely";
import type { Entry } from "../../cells/device/chain.ts";
import { inChunks } from "./chunks.ts";
import { type ColumnTypes, primary, required } from "./columns.ts";
import { isErased } from "./erase/tombstones.ts";
import type { Log } from "./log.ts";
import type { Database } from "./tables.ts";

/** `mark` recognises a step that is offered again. `sources` are the ids of documents that it may quote, as JSON. */
type Personal = Record<"mark" | "words" | "principal" | "session" | "sources", string | null>;

export type StepTables = { journal_steps: { seq: number; link: string } & Personal };

export type NewSteps = {
  principal: string;
  session: string;
  sources: string[];
  steps: { mark: string; entry: Entry }[];
};

export type StepStore = {
  /** The last entry, and then those of these marks that are recorded. */
  stepsSoFar(marks: string[]): Promise<{ last: Entry | undefined; known: string[] }>;
  /** All or none. False if another writer has taken their place in the chain. */
  appendSteps(steps: NewSteps): Promise<boolean>;
  readSteps(from: number, limit: number): Promise<Entry[]>;
};

export async function keepSteps({ schema }: Kysely<unknown>, { text, position }: ColumnTypes): Promise<void> {
  await schema
    .createTable("journal_steps")
    .addColumn("seq", position, primary)
    .addColumn("link", text, required)
    .addColumn("mark", text)
    .addColumn("words", text)
    .addColumn("principal", text)
    .addColumn("session", text)
    .addColumn("sources", text)
    .execute();
  await schema.createIndex("journal_steps_mark").on("journal_steps").column("mark").execute();
}

export function stepStore(db: Database, log: Log): StepStore {
  return {
    async stepsSoFar(marks): ReturnType<StepStore["stepsSoFar"]> {
      const [last, known] = [await lastOf(db), [] as string[]];
      await inChunks(marks, async (some) => {
        const rows = await db.selectFrom("journal_steps").select("mark").where("mark", "in", some).execute();
        known.push(...rows.map(({ mark }) => mark as string));
      });
      return { last, known };
    },
    async appendSteps({ principal, session, sources, steps }): Promise<boolean> {
      let fits = false;
      await log.commit(db, async (transaction) => {
        if (await isErased(transaction, principal)) throw new Error("The journal takes no words of an erased user.");
        fits = ((await lastOf(transaction))?.seq ?? -1) + 1 === steps[0]?.entry.seq;
        for (const { mark, entry } of fits ? steps : []) {
          const { words = null, ...link } = entry;
          const row = { seq: link.seq, link: JSON.stringify(link), mark, words, principal, session };
          await transaction
            .insertInto("journal_steps")
            .values({ ...row, sources: JSON.stringify(sources) })
            .execute();
        }
        return [];
      });
      return fits;
    },
    async readSteps(from, limit): Promise<Entry[]> {
      const rows = db.selectFrom("journal_steps").select(["link", "words"]).where("seq", ">=", from).orderBy("seq");
      return (await rows.limit(limit).execute()).map(({ link, words }) => ({
        ...JSON.parse(link),
        ...(words && { words }),
      }));
    },
  };
}

async function lastOf(db: Database): Promise<Entry | undefined> {
  const row = await db.selectFrom("journal_steps").select("link").orderBy("seq", "desc").limit(1).executeTakeFirst();
  return row && JSON.parse(row.link);
}

/** The links stay, so the chain still verifies. */
export async function dropWords(db: Database, by: keyof Personal, values: string[]): Promise<void> {
  const nothing: Personal = { mark: null, words: null, principal: null, session: null, sources: null };
  await db.updateTable("journal_steps").set(nothing).where(by, "in", values).execute();
}
