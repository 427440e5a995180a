import { wallClock } from "../../services/config/system-clock.ts";
import { Ledger } from "../../services/quota/ledger.ts";
import { MemoryCounters } from "../../services/quota/memory-counters.ts";
import type { Spending } from "../../services/store/usage-query.ts";

export function memoryLedger(spending: Spending[], nowMs = Date.now) {
  const clock = { ...wallClock, nowMs };
  return new Ledger(new MemoryCounters(spending, clock), clock);
}
