import type { Store } from "../../store/store.ts";
import type { Amounts } from "../counters.ts";
import { type Counter, ownersOf } from "../limits.ts";
import { dayMs, dayOf, endOf, minuteMs, type Span } from "../periods.ts";

/** Near midnight both days are read, for the turns that began before it and the replicas whose clocks differ. */
const marginMs = 5 * minuteMs;

export type LedgerStore = Pick<Store, "readLedger" | "readSpending">;

/** A counter's name in Redis. */
export type Naming = (counter: Counter, atMs: number) => string;

/** What the counters are filled with. They then cover the times `from` until `to`. */
export type Recount = { from: number; to: number; spent: Record<string, number>; holds: Record<string, string> };

export function holdOf(name: Naming, counters: Counter[], atMs: number, { tokens, cost }: Amounts): string {
  const entries = counters.map((counter) => ({
    counter: name(counter, atMs),
    measure: counter.measure,
    brief: counter.window === "minute",
  }));
  return JSON.stringify({ tokens, cost, counters: entries });
}

/** Open turns count at their worst case. It has every counter, since another replica may have a newer policy. */
export async function recount(store: LedgerStore, name: Naming, nowMs: number, atMs: number): Promise<Recount> {
  const from = endOf("day", Math.min(nowMs - marginMs, atMs)) - dayMs;
  const to = endOf("day", Math.max(nowMs + marginMs, atMs));
  const { spending, open } = await store.readLedger(dayOf(to - 1));
  const spent: Recount["spent"] = {};
  for (let ms = to - 1; ms > from; ms -= dayMs) {
    // Read after the open turns, so that one that closes between is counted twice rather than never.
    const rows = ms === to - 1 ? spending : await store.readSpending(dayOf(ms));
    const lastOfMonth = ms === to - 1 || endOf("month", ms) === ms + 1;
    for (const { today, tokens, costMicros, ...names } of rows) {
      const spans = (["day", "month"] as const).filter((span) => (span === "day" ? today : lastOfMonth));
      for (const counter of ownersOf(names).flatMap(([, owner]) => countersOf(owner, spans))) {
        const field = name(counter, ms);
        spent[field] = (spent[field] ?? 0) + (counter.measure === "cost" ? costMicros : tokens);
      }
    }
  }
  const holds: Recount["holds"] = {};
  for (const { id, atMs, account, usage, costMicros } of open) {
    const tokens = usage.inputTokens + usage.outputTokens;
    const counters = ownersOf(account).flatMap(([, owner]): Counter[] => [
      { owner, measure: "tokens", window: "minute" },
      ...countersOf(owner, ["day", "month"]),
    ]);
    if (tokens > 0) holds[id] = holdOf(name, counters, atMs, { tokens, cost: costMicros });
  }
  return { from, to, spent, holds };
}

function countersOf(owner: string, spans: Span[]): Counter[] {
  return spans.flatMap((window): Counter[] => [
    { owner, measure: "tokens", window },
    { owner, measure: "cost", window },
  ]);
}
