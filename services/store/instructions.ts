import { hash } from "node:crypto";
import type { Kysely } from "kysely";
import type { InstructionsEdit } from "../../cells/session/store.ts";
import { type ColumnTypes, primary, required } from "./columns.ts";
import type { Log } from "./log.ts";
import type { Database } from "./tables.ts";

export type InstructionTables = { instructions: { organization: string; text: string | null; changed_at_ms: number } };

export type InstructionStore = {
  readInstructions(organization: string): Promise<InstructionsEdit | undefined>;
  editInstructions(organization: string, edit: InstructionsEdit, by: string): Promise<void>;
};

export async function keepInstructions({ schema }: Kysely<unknown>, { text }: ColumnTypes): Promise<void> {
  await schema
    .createTable("instructions")
    .addColumn("organization", text, primary)
    .addColumn("text", text)
    .addColumn("changed_at_ms", "bigint", required)
    .execute();
}

export function instructionStore(db: Database, log: Log): InstructionStore {
  return {
    readInstructions: (organization) =>
      db
        .selectFrom("instructions")
        .select(["text", "changed_at_ms as changedAtMs"])
        .where("organization", "=", organization)
        .executeTakeFirst(),
    editInstructions: (organization, { text, changedAtMs }, by) =>
      log.commit(db, async (transaction) => {
        const row = { text, changed_at_ms: changedAtMs };
        await transaction
          .insertInto("instructions")
          .values({ organization, ...row })
          .onConflict((conflict) => conflict.column("organization").doUpdateSet(row))
          .execute();
        const action = text === null ? "instructions.reset" : "instructions.set";
        return [
          log.actionLeaf({ action, name: `organization/${organization}`, sha256: hash("sha256", text ?? ""), by }),
        ];
      }),
  };
}
