import type { Logger } from "pino";
import type { Policy } from "../../cells/policy/policy.ts";
import type { Quota } from "../../cells/turn/quota.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import type { Peers } from "../fabric/peers.ts";
import { localWakeups, type Wakeups } from "../replicas/wakeups.ts";
import type { Store } from "../store/store.ts";
import { Ledger } from "./ledger.ts";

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

export async function openBudgets({ store }: BudgetParts): Promise<Budgets> {
  const now = new Date();
  const quota = new Ledger(await store.readSpending(now.toISOString().slice(0, 10)), now.getTime());
  return { quota, wakeups: localWakeups(), recount(): void {}, async close(): Promise<void> {} };
}
