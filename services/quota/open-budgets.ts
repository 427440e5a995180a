import type { Logger } from "pino";
import type { Policy } from "../../cells/policy/policy.ts";
import type { Quota } from "../../cells/turn/quota.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { wallClock as clock } from "../config/system-clock.ts";
import type { Peers } from "../fabric/peers.ts";
import { localWakeups, type Wakeups } from "../replicas/wakeups.ts";
import type { Store } from "../store/store.ts";
import type { Counters } from "./counters.ts";
import { leasingLedger } from "./fabric-ledger.ts";
import type { KeeperParts } from "./keeper.ts";
import { Ledger } from "./ledger.ts";
import { MemoryCounters } from "./memory-counters.ts";
import { dayOf } from "./periods.ts";

export type BudgetParts = {
  config: CellConfig;
  store: Store;
  logger: Logger;
  policy(): Policy;
  /** Absent on a lone cell. */
  peers: Peers | undefined;
  awaits?: KeeperParts["awaits"];
};

export type Budgets = {
  quota: Quota;
  wakeups: Wakeups;
  /** A replica has died, and what it held must be counted from the store. */
  recount(): void;
  close(): Promise<void>;
};

export type Counting = Omit<Budgets, "quota"> & { counters: Counters };

/** A flood of turns asks an absent home cell twice a second. */
const warnEveryMs = 60_000;

export async function openBudgets(parts: BudgetParts): Promise<Budgets> {
  const { config, store, logger, policy, peers, awaits } = parts;
  const { counters, ...rest } = config.store
    ? await (await import("./redis/open-shared.ts")).openShared(parts, config.store.redisEnv)
    : await openOwn(store);
  let quietUntilMs = 0;
  const onFailure = (home: string, { message }: Error): void => {
    if (clock.nowMs() < quietUntilMs) return;
    quietUntilMs = clock.nowMs() + warnEveryMs;
    logger.warn({ home, reason: message }, "cannot get an allowance");
  };
  const quota = peers
    ? leasingLedger(counters, { cell: config.cell.id, clock, peers, policy, store, awaits, onFailure })
    : new Ledger(counters, clock);
  return { quota, ...rest };
}

async function openOwn(store: Store): Promise<Counting> {
  const counters = new MemoryCounters(await store.readSpending(dayOf(clock.nowMs())), clock);
  return { counters, wakeups: localWakeups(), recount(): void {}, async close(): Promise<void> {} };
}
