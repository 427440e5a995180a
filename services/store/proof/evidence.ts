import type { Kysely } from "kysely";
import type { KeptHead } from "../../../cells/device/heads.ts";
import type { Envelope } from "../../../cells/fabric/signed.ts";
import type { Witnessed } from "../../../cells/proof/observe.ts";
import type { PolicyParts } from "../../../cells/proof/policy-parts.ts";
import { type ColumnTypes, required } from "../columns.ts";
import type { Database } from "../tables.ts";

/** What a bundle needs beside the log. Each kind has a name for its entries, and a version that never goes back. */
export type EvidenceKinds = {
  /** By the root of its parts. The version is the root key's, or 0. */
  policy: PolicyParts & { head?: Envelope | undefined };
  /** By serial. The version is when it was issued. */
  certificate: Envelope;
  /** By the retired key. The version orders them. */
  successor: Envelope;
  /** By the number of witnesses. The version is the size. `checkpoint` has a line for each of `witnesses`. */
  cosigned: { checkpoint: string; witnesses: Envelope[] };
  /** By the other cell. The version counts the changes. */
  witnessed: Witnessed;
  /** By the device. The version counts the changes. */
  device: KeptHead;
};

export type EvidenceRow<Kind extends keyof EvidenceKinds = keyof EvidenceKinds> = Kind extends unknown
  ? { kind: Kind; name: string; version: number; value: EvidenceKinds[Kind] }
  : never;

export type EvidenceTables = { evidence: { kind: string; name: string; version: number; value: string } };

export async function keepEvidenceTable({ schema }: Kysely<unknown>, { text }: ColumnTypes): Promise<void> {
  await schema
    .createTable("evidence")
    .addColumn("kind", text, required)
    .addColumn("name", text, required)
    .addColumn("version", "bigint", required)
    .addColumn("value", text, required)
    .addPrimaryKeyConstraint("evidence_key", ["kind", "name"])
    .execute();
}

export async function keepEvidence(db: Database, row: EvidenceRow): Promise<void> {
  await keepIfNewer(db, row);
}

/** False if that version, or a later one, was there. */
export async function keepIfNewer(db: Database, { value, ...row }: EvidenceRow): Promise<boolean> {
  const kept = await db
    .insertInto("evidence")
    .values({ ...row, value: JSON.stringify(value) })
    .onConflict((conflict) =>
      conflict
        .columns(["kind", "name"])
        .doUpdateSet(({ ref }) => ({ version: ref("excluded.version"), value: ref("excluded.value") }))
        .where("evidence.version", "<", row.version),
    )
    .returning("name")
    .execute();
  return kept.length > 0;
}

/** Keeps `row` in place of those others of its kind, except any that has a later version. */
export async function replaceEvidence(db: Database, row: EvidenceRow, names: string[]): Promise<void> {
  await db
    .deleteFrom("evidence")
    .where("kind", "=", row.kind)
    .where("name", "in", [row.name, ...names])
    .where("version", "<=", row.version)
    .execute();
  await keepEvidence(db, row);
}

/** All of a kind, or the one of that name; the lowest version first. */
export async function readEvidence<Kind extends keyof EvidenceKinds>(
  db: Database,
  kind: Kind,
  name?: string,
): Promise<EvidenceRow<Kind>[]> {
  const all = db.selectFrom("evidence").selectAll().where("kind", "=", kind).orderBy("version");
  return (await (name === undefined ? all : all.where("name", "=", name)).execute()).map(
    (row) => ({ ...row, value: JSON.parse(row.value) }) as EvidenceRow<Kind>,
  );
}
