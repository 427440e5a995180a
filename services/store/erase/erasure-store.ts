import { hash } from "node:crypto";
import { sql } from "kysely";
import { eraseChanges } from "../changes/erase.ts";
import { eraseKnowledge } from "../knowledge/erasing.ts";
import type { Leaf, Log } from "../log.ts";
import type { Database, Dialect } from "../tables.ts";
import { dropSalts, shutOut, unlink } from "./accounts.ts";
import { compact } from "./compact.ts";
import { eraseReader, eraseUploads } from "./documents.ts";
import { requireNoMove } from "./moves.ts";
import { eraseOwnSessions, eraseQuotations, eraseReplies } from "./sessions.ts";
import { eraseSteps } from "./steps.ts";
import { type Holdings, holdingsOf, type Person, type Subject, subjectOf } from "./subject.ts";

/** Each step can be repeated, so an erasure that was cut off is simply run again. Both refuse during a move. */
export type ErasureStore = {
  holdingsOf(person: Person): Promise<Holdings>;
  /** Revokes their keys, whose ids it returns, and refuses what they still have under way. */
  shutOut(person: Person): Promise<string[]>;
  /** After `shutOut`. `receipt` is the id of the leaf that records it. */
  erase(person: Person): Promise<{ receipt: string; notVacuumed: string[] }>;
  /** Grows at the start and the end of each erasure. */
  countErasures(): Promise<number>;
};

export function erasureStore(db: Database, log: Log, dialect: Dialect): ErasureStore {
  const announced = (work: (transaction: Database) => Promise<void>, ...leaves: Leaf[]): Promise<void> =>
    log.commit(db, async (transaction) => {
      await work(transaction);
      await transaction.updateTable("log_head").set({ erasures: sql`erasures + 1` }).execute();
      return leaves;
    });
  return {
    holdingsOf: (person) => holdingsOf(db, person),
    async shutOut(person): Promise<string[]> {
      const subject = await subjectOf(db, person);
      await announced(async (transaction) => {
        await requireNoMove(transaction, person);
        await shutOut(transaction, subject);
      });
      const keys = await db.selectFrom("api_keys").select("id").where("principal", "in", subject.ids).execute();
      return keys.map(({ id }) => id);
    },
    async erase(person): ReturnType<ErasureStore["erase"]> {
      const subject = await subjectOf(db, person);
      const custody = await requireNoMove(db, person);
      await eraseContent(db, dialect, subject).catch(async (error: unknown) => {
        await requireNoMove(db, person, custody);
        throw error;
      });
      const sha256 = hash("sha256", subject.principals.map(({ id }) => id).join(" "));
      const leaf = log.actionLeaf({ action: "user.erase", name: "principals", sha256 });
      await announced(async (transaction) => {
        // A move's steps hold the log's head too, so none comes between this and the leaf.
        await requireNoMove(transaction, person, custody);
        await unlink(transaction, subject);
      }, leaf);
      return { receipt: leaf.id, notVacuumed: await compact[dialect](db) };
    },
    countErasures: async () => (await db.selectFrom("log_head").select("erasures").executeTakeFirstOrThrow()).erasures,
  };
}

async function eraseContent(db: Database, dialect: Dialect, subject: Subject): Promise<void> {
  await eraseOwnSessions(db, subject);
  await eraseUploads(db, dialect, subject);
  await eraseKnowledge(db, subject);
  await eraseReader(db, dialect, subject);
  await eraseQuotations(db, subject);
  await eraseChanges(db, subject);
  await eraseSteps(db, subject);
  await eraseReplies(db, subject);
  await dropSalts(db, subject);
}
