import type { Database, Tables } from "./tables.ts";

/** Something that the fabric has told this cell, kept so that a restart forgets and rolls back nothing. */
export type FabricRecord = Tables["fabric_records"];

/** A record never goes back a version. */
export async function keepRecord(db: Database, record: FabricRecord): Promise<void> {
  await db
    .insertInto("fabric_records")
    .values(record)
    .onConflict((conflict) =>
      conflict.column("name").doUpdateSet(record).where("fabric_records.version", "<", record.version),
    )
    .execute();
}

export function readRecords(db: Database): Promise<FabricRecord[]> {
  return db.selectFrom("fabric_records").selectAll().execute();
}
