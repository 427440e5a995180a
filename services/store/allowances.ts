import type { Database, Tables } from "./tables.ts";

/** How much of one budget's period a cell may spend in all. The budget's home cell keeps these. */
export type Allowance = Pick<Tables["allowances"], "cell" | "allowed" | "revision">;

export function readAllowances(db: Database, counter: string): Promise<Allowance[]> {
  return db.selectFrom("allowances").select(["cell", "allowed", "revision"]).where("counter", "=", counter).execute();
}

/** Writes `rows` only if the counter's rows are still `seen`. The caller holds the log's head, so none can come between. */
export async function swapAllowances(db: Database, change: AllowanceChange): Promise<boolean> {
  const { counter, endMs, seen, rows } = change;
  const textOf = (all: Allowance[]): string =>
    all
      .map(({ cell, allowed, revision }) => `${cell} ${allowed} ${revision}`)
      .sort()
      .join();
  if (textOf(await readAllowances(db, counter)) !== textOf(seen)) return false;
  if (seen.length === 0)
    await db
      .deleteFrom("allowances")
      .where("end_ms", "<", endMs - keptMs)
      .execute();
  for (const { cell, allowed, revision } of rows) {
    await db
      .insertInto("allowances")
      .values({ counter, end_ms: endMs, cell, allowed, revision })
      .onConflict((conflict) => conflict.columns(["counter", "cell"]).doUpdateSet({ allowed, revision }))
      .execute();
  }
  return true;
}

/** `counter` names the budget and its period, which ends at `endMs`. */
export type AllowanceChange = { counter: string; endMs: number; seen: Allowance[]; rows: Allowance[] };

/** Longer than any period, so that a new month's counter removes none of today's. */
const keptMs = 40 * 86_400_000;
