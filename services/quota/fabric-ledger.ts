import type { Quota } from "../../cells/turn/quota.ts";
import type { Spending } from "../store/usage-query.ts";
import type { Counters } from "./counters.ts";
import { Holder } from "./holder.ts";
import { type KeeperParts, keepBudgets } from "./keeper.ts";
import { Ledger } from "./ledger.ts";
import { MemoryCounters } from "./memory-counters.ts";

type Parts = KeeperParts & { onFailure?(home: string, error: Error): void };

/** The ledger of a cell that spends allowances, and keeps the budgets whose home it is. */
export function leasingLedger(counters: Counters, parts: Parts): Quota {
  keepBudgets(parts);
  return new Ledger(counters, parts.clock, new Holder(counters, parts, parts.onFailure ?? ((): void => {})));
}

/** For a cell of one process. `spending` is its store's account of the month so far. */
export function fabricLedger(parts: Parts & { spending: Spending[] }): Quota {
  return leasingLedger(new MemoryCounters(parts.spending, parts.clock), parts);
}
