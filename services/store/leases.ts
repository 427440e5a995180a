import { type RawBuilder, sql } from "kysely";
import type { Database, Dialect } from "./tables.ts";
import { ownersOfOpenTurns } from "./turns.ts";

export const renewEveryMs = 1000;
export const leaseMs = 5000;
/** A longer gap between an owner's renewals may have been an outage, which silenced the others too. */
const steadyGapMs = 2500;
/** Long enough for every replica to have seen that an owner is lost. */
const lostKeptMs = 3_600_000;

/** `closed` are the owners that this sweep found dead, and `lost` all that any sweep has of late. */
export type Sweep = { closed: string[]; turns: number; lost: string[] };

function clockOf(dialect: Dialect): { nowMs: RawBuilder<number>; startedAtMs: RawBuilder<number> } {
  if (dialect === "sqlite") return { nowMs: sql.lit(Date.now()), startedAtMs: sql.lit(0) };
  return {
    nowMs: sql`(extract(epoch from clock_timestamp()) * 1000)::bigint`,
    startedAtMs: sql`(extract(epoch from pg_postmaster_start_time()) * 1000)::bigint`,
  };
}

/** A newcomer has seen no outage, and knows only since when the database has been up. */
export async function renewLease(db: Database, dialect: Dialect, owner: string): Promise<void> {
  const { nowMs, startedAtMs } = clockOf(dialect);
  await db
    .insertInto("leases")
    .values({ owner, renewed_at_ms: nowMs, steady_since_ms: startedAtMs, lost_at_ms: null })
    .onConflict((conflict) =>
      conflict.column("owner").doUpdateSet({
        renewed_at_ms: nowMs,
        steady_since_ms: sql`case when ${nowMs} - leases.renewed_at_ms > ${sql.lit(steadyGapMs)}
          then ${nowMs} else leases.steady_since_ms end`,
        lost_at_ms: null,
      }),
    )
    .execute();
}

export async function endLease(db: Database, owner: string): Promise<void> {
  await db.deleteFrom("leases").where("owner", "=", owner).execute();
}

/** Time is counted up to the witness's own last renewal, so a pause of the database or the witness condemns nobody. */
export async function lapsedOwners(db: Database, witness: string): Promise<string[]> {
  // In this order, since an owner takes its lease before it opens a turn.
  const busy = new Set(await ownersOfOpenTurns(db));
  const leases = await db.selectFrom("leases").selectAll().execute();
  const own = leases.find(({ owner }) => owner === witness);
  if (!own || own.renewed_at_ms - own.steady_since_ms < leaseMs) return [];
  const silent = leases
    .filter(({ renewed_at_ms }) => own.renewed_at_ms - renewed_at_ms > leaseMs)
    .filter(({ owner, lost_at_ms }) => lost_at_ms === null || busy.has(owner));
  for (const { owner } of leases) busy.delete(owner);
  return [...silent.map(({ owner }) => owner), ...busy];
}

export async function markLost(db: Database, dialect: Dialect, owners: string[]): Promise<void> {
  const { nowMs } = clockOf(dialect);
  await db
    .deleteFrom("leases")
    .where("lost_at_ms", "<", sql<number>`${nowMs} - ${sql.lit(lostKeptMs)}`)
    .execute();
  for (const owner of owners) {
    await db
      .insertInto("leases")
      .values({ owner, renewed_at_ms: 0, steady_since_ms: 0, lost_at_ms: nowMs })
      .onConflict((conflict) => conflict.column("owner").doUpdateSet({ lost_at_ms: nowMs }))
      .execute();
  }
}

export async function lostOwners(db: Database): Promise<string[]> {
  const lost = await db.selectFrom("leases").select("owner").where("lost_at_ms", "is not", null).execute();
  return lost.map(({ owner }) => owner);
}

export async function withoutLease(db: Database, owners: string[]): Promise<string[]> {
  const live = await db.selectFrom("leases").select("owner").where("lost_at_ms", "is", null).execute();
  return owners.filter((each) => !live.some(({ owner }) => owner === each));
}
