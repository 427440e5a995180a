import { sql } from "kysely";
import { storable } from "../../cells/session/storable.ts";
import type { JournalEntry } from "../../cells/turn/ports.ts";
import { inChunks } from "./chunks.ts";
import type { Database, Tables } from "./tables.ts";
import {
  type Dimension,
  dimensions,
  maxGroups,
  type Spending,
  type Totals,
  type UsageQuery,
  type UsageReport,
} from "./usage-query.ts";

const sums = ["input_tokens", "cached_tokens", "output_tokens", "cost_micros", "turns"] as const;

/** A turn counts once it has reached a model. */
export async function addUsage(db: Database, entries: JournalEntry[]): Promise<void> {
  const rows = new Map<string, Tables["usage"]>();
  for (const { account, usage, costMicros, atMs, outcome } of entries) {
    if (outcome === "refused" || account.model === "") continue;
    // PostgreSQL refuses a statement in which two rows have the same key.
    const key = storable(`${Math.floor(atMs / 86_400_000)}\n${Object.values(account).join("\n")}`);
    let row = rows.get(key);
    if (!row) {
      const day = new Date(atMs).toISOString().slice(0, 10);
      row = { ...account, day, input_tokens: 0, cached_tokens: 0, output_tokens: 0, cost_micros: 0, turns: 0 };
      rows.set(key, row);
    }
    row.input_tokens += usage.inputTokens;
    row.cached_tokens += usage.cachedTokens;
    row.output_tokens += usage.outputTokens;
    row.cost_micros += costMicros;
    row.turns += 1;
  }
  await inChunks([...rows.values()], (chunk) =>
    db
      .insertInto("usage")
      .values(chunk)
      .onConflict((conflict) =>
        conflict
          .columns([...dimensions])
          .doUpdateSet((row) =>
            Object.fromEntries(sums.map((sum) => [sum, row(`usage.${sum}`, "+", row.ref(`excluded.${sum}`))])),
          ),
      )
      .execute(),
  );
}

export async function readUsage(db: Database, { where, from, to, by }: UsageQuery): Promise<UsageReport> {
  let query = db.selectFrom("usage").select(({ fn, lit }) => {
    const total = (column: (typeof sums)[number]): ReturnType<typeof fn.sum<number>> => fn.sum<number>(column);
    return [
      fn.coalesce(total("input_tokens"), lit(0)).as("inputTokens"),
      fn.coalesce(total("cached_tokens"), lit(0)).as("cachedTokens"),
      fn.coalesce(total("output_tokens"), lit(0)).as("outputTokens"),
      sql<number>`coalesce(sum(cost_micros), 0) / 1000000.0`.as("cost"),
      fn.coalesce(total("turns"), lit(0)).as("turns"),
    ];
  });
  for (const [dimension, value] of Object.entries(where)) {
    if (value !== undefined) query = query.where(dimension as Dimension, "=", value);
  }
  if (from) query = query.where("day", ">=", from);
  if (to) query = query.where("day", "<=", to);
  const totals: Totals = await query.executeTakeFirstOrThrow();
  if (!by) return totals;
  const grouped = query.select((row) => row.ref(by).as("name")).groupBy(by);
  const groups = await (by === "day"
    ? grouped.orderBy("day", "desc")
    : grouped.orderBy("inputTokens", "desc").orderBy(by)
  )
    .limit(maxGroups + 1)
    .execute();
  return { ...totals, groups: groups.slice(0, maxGroups), truncated: groups.length > maxGroups };
}

export async function readSpending(db: Database, day: string): Promise<Spending[]> {
  const month = db
    .selectFrom("usage")
    .select(["organization", "workspace", "user", "key"])
    .select([
      sql<number>`sum(input_tokens + output_tokens)`.as("tokens"),
      sql<number>`sum(cost_micros)`.as("costMicros"),
    ])
    .where("day", ">=", `${day.slice(0, 8)}01`)
    .groupBy(["organization", "workspace", "user", "key"]);
  const [before, today] = [await month.where("day", "<", day).execute(), await month.where("day", "=", day).execute()];
  return [...before.map((row) => ({ ...row, today: false })), ...today.map((row) => ({ ...row, today: true }))];
}
