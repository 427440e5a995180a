import type { Logger } from "pino";
import type { Policy } from "../../cells/policy/policy.ts";
import type { Quota } from "../../cells/turn/quota.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import type { Peers } from "../fabric/peers.ts";
import { localWakeups, type Wakeups } from "../replicas/wakeups.ts";
import type { Store } from "../store/store.ts";
import { leasingLedger } from "./fabric-ledger.ts";
import { Ledger } from "./ledger.ts";
import { MemoryCounters } from "./memory-counters.ts";
import { dayOf } from "./periods.ts";
import { systemClock as clock } from "./system-clock.ts";

export type BudgetParts = {
  config: CellConfig;
  store: Store;
  logger: Logger;
  policy(): Policy;
  /** Absent on a lone cell. */
  peers: Peers | undefined;
};

export type Budgets = {
  quota: Quota;
  wakeups: Wakeups;
  /** A replica has died, and what it held must be counted from the store. */
  recount(): void;
  close(): Promise<void>;
};

export async function openBudgets({ config, store, logger, policy, peers }: BudgetParts): Promise<Budgets> {
  const counters = new MemoryCounters(await store.readSpending(dayOf(clock.nowMs())), clock);
  const onFailure = (home: string, { message }: Error): void =>
    logger.warn({ home, cause: message }, "cannot get an allowance");
  const quota = peers
    ? leasingLedger(counters, { cell: config.cell.id, clock, peers, policy, store, onFailure })
    : new Ledger(counters, clock);
  return { quota, wakeups: localWakeups(), recount(): void {}, async close(): Promise<void> {} };
}
