import { randomBytes } from "node:crypto";
import { sql } from "kysely";
import { tagOfAudience } from "../documents/audiences.ts";
import { indexTable } from "../documents/schema.ts";
import { removeDocument, takeSerials } from "../documents/writing.ts";
import type { Database, Dialect } from "../tables.ts";
import { type Subject, within } from "./subject.ts";
import { bury } from "./tombstones.ts";

/** One in each transaction, so that other writers go on. */
export async function eraseUploads(db: Database, dialect: Dialect, subject: Subject): Promise<void> {
  const eraseOne = async (transaction: Database): Promise<boolean> => {
    await takeSerials(transaction, 0);
    const all = transaction.selectFrom("documents").select(["id", "revision"]).where(within(subject));
    const found = await all.where("uploader", "=", subject.user).limit(1).executeTakeFirst();
    if (!found) return false;
    await bury(transaction, "document", [found.id]);
    await removeDocument(transaction, dialect, found.id, found.revision);
    return true;
  };
  while (await db.transaction().execute(eraseOne));
}

/** Takes the person from the readers of other people's documents. */
export function eraseReader(db: Database, dialect: Dialect, subject: Subject): Promise<void> {
  const reader = `user:${subject.user}`;
  return db.transaction().execute(async (transaction) => {
    await takeSerials(transaction, 0);
    const shared = transaction.selectFrom("documents").select(["id", "readers"]).where("readers", "like", '%"user:%');
    for (const { id, readers } of await shared.where(within(subject)).execute()) {
      const rest = JSON.stringify(JSON.parse(readers).filter((name: string) => name !== reader));
      if (rest !== readers)
        await transaction.updateTable("documents").set({ readers: rest }).where("id", "=", id).execute();
    }
    const keys = await transaction
      .selectFrom("audience_keys")
      .innerJoin("audiences", "audiences.id", "audience")
      .select(["audience", "key"])
      .where(within(subject))
      .execute();
    const own = keys.filter(({ key }) => JSON.parse(key)[2] === reader);
    for (const { audience, key } of own)
      await transaction.deleteFrom("audience_keys").where("audience", "=", audience).where("key", "=", key).execute();
    for (const audience of new Set(own.map((row) => row.audience))) await renumber(transaction, dialect, audience);
  });
}

/** An audience's id is a digest of its keys, so the old one would still stand for the name. */
async function renumber(db: Database, dialect: Dialect, old: string): Promise<void> {
  const id = tagOfAudience(old) + randomBytes(16).toString("base64url");
  await db.updateTable("audiences").set({ id }).where("id", "=", old).execute();
  const tables = ["audience_keys", "audience_terms", "document_forms", "passages", "passage_vectors"];
  for (const table of dialect === "postgres" ? [...tables, indexTable] : tables)
    await sql`update ${sql.table(table)} set audience = ${id} where audience = ${old}`.execute(db);
}
