// The store that a restore replaces, and what it knows that must not be forgotten.
import { existsSync } from "node:fs";
import { sql } from "kysely";
import type { CellConfig } from "../config/cell-schema.ts";
import { dataFolderOf } from "../config/data-folder.ts";
import { leaseMs } from "../store/leases.ts";
import type { EvidenceRow } from "../store/proof/evidence.ts";
import { readSeal } from "../store/seal.ts";
import type { Database, Tables } from "../store/tables.ts";
import { placeOf, requireOwnLog } from "./back-up.ts";
import type { Draft } from "./draft.ts";
import { nameOf, openSnapshot, type Place, type Snapshot } from "./snapshot.ts";

export type Later = {
  /** It has the backup's last leaf, in the same place. */
  extendsBackup: boolean;
  successors: EvidenceRow<"successor">[];
  /** Certificates, and what this cell has seen of others' logs and journals. */
  evidence: EvidenceRow[];
  revokedKeys: Tables["api_keys"][];
  erasedPrincipals: string[];
  records: Tables["fabric_records"][];
  allowances: Tables["allowances"][];
  custody: Tables["custody"][];
};

export type Readable = { place: Place; snapshot: Snapshot; later: Later };

export type Replaced = ({ kind: "readable" } & Readable) | { kind: "unreadable"; why: string } | { kind: "none" };

/** The one that cell.yaml names, or else the SQLite file of a cell that is going over to PostgreSQL. */
export async function openReplaced(config: CellConfig, draft: Draft): Promise<Replaced> {
  const [place, file] = [placeOf(config), dataFolderOf(config).store];
  let found: Replaced = { kind: "none" };
  if (!("file" in place)) {
    found = await read(place, draft).catch(({ message }: Error) => {
      throw new Error(`Cannot read ${nameOf(place)}: ${message}.`);
    });
  }
  if (found.kind === "none" && existsSync(file)) {
    try {
      if (readSeal(file)) return { kind: "unreadable", why: `the log went on from ${file} in a PostgreSQL database` };
      found = await read({ file }, draft);
    } catch (error) {
      return { kind: "unreadable", why: (error as Error).message.replace(/\.$/, "") };
    }
  }
  if (found.kind !== "readable") return found;
  try {
    requireOwnLog(found.snapshot, found.place, config.cell.id);
    if (!("file" in found.place) && found.snapshot.tables.includes("leases")) await requireNoReplica(found.snapshot.db);
    return found;
  } catch (error) {
    await found.snapshot.close();
    throw error;
  }
}

export async function requireNoReplica(db: Database): Promise<void> {
  const live = await db
    .selectFrom("leases")
    .select("owner")
    .where("renewed_at_ms", ">", sql<number>`extract(epoch from clock_timestamp()) * 1000 - ${sql.lit(2 * leaseMs)}`)
    .execute();
  if (live.length > 0)
    throw new Error(
      `Replicas of the cell are running (${live.length}). Stop them first. One that was killed counts for ten seconds.`,
    );
}

async function read(place: Place, draft: Draft): Promise<Replaced> {
  const snapshot = await openSnapshot(place);
  if (!snapshot) return { kind: "none" };
  try {
    return { kind: "readable", place, snapshot, later: await laterIn(snapshot, draft) };
  } catch (error) {
    await snapshot.close();
    throw error;
  }
}

async function laterIn({ db, rowsOf }: Snapshot, draft: Draft): Promise<Later> {
  async function all<Row>(rows: AsyncIterable<Row>, wanted = (_: Row): boolean => true): Promise<Row[]> {
    const found: Row[] = [];
    for await (const row of rows) if (wanted(row)) found.push(row);
    return found;
  }
  const lastLeafIn = async (store: Database): Promise<string | undefined> => {
    const leaves = store.selectFrom("leaves").select("id");
    return (await leaves.where("position", "=", draft.header.leaves - 1).executeTakeFirst())?.id;
  };
  const kinds = ["successor", "certificate", "witnessed", "device"];
  const evidence = (await all(rowsOf("evidence"), ({ kind }) => kinds.includes(kind)))
    .map((row) => ({ ...row, value: JSON.parse(row.value) }) as EvidenceRow)
    .sort((one, other) => one.version - other.version);
  return {
    extendsBackup: (await lastLeafIn(db)) === (await lastLeafIn(draft.db)),
    successors: evidence.filter((row) => row.kind === "successor"),
    evidence: evidence.filter(({ kind }) => kind !== "successor"),
    revokedKeys: await all(rowsOf("api_keys"), (key) => key.revoked_at_ms !== null),
    erasedPrincipals: (await all(rowsOf("tombstones"), ({ kind }) => kind === "principal")).map(({ id }) => id),
    records: await all(rowsOf("fabric_records")),
    allowances: await all(rowsOf("allowances")),
    custody: await all(rowsOf("custody")),
  };
}
