import { statfs } from "node:fs/promises";
import type { AdminContext } from "../admin/context.ts";
import { version } from "../config/version.ts";
import { fabricStates } from "../fabric/fabric.ts";
import type { FabricNode } from "../fabric/node.ts";
import { dayOf } from "../quota/periods.ts";
import { BudgetUse } from "./budget-use.ts";
import type { Instruments, SetGauge } from "./instruments.ts";

/** A scrape must answer though the store or the disk hangs, since that is when it is needed. */
const patienceMs = 1000;

/** A reading rests for this many times as long as it took, up to `maxRestMs`, so scrapes cannot load the store. */
const restFactor = 50;
const maxRestMs = 300_000;

/** The gauges of a serving cell. They are read when they are asked for, and cost a turn nothing. */
export function watchCell(instruments: Instruments, context: AdminContext, fabric: FabricNode | undefined): void {
  const { config, running, localModels, store, policy } = context;
  instruments.watch((set) => {
    set("started", performance.timeOrigin / 1000, { "cloister.version": version });
    set("memory", process.memoryUsage.rss());
    set("turns", running.count);
    for (const { name, state } of localModels.status())
      set("loaded", Number(state === "loaded"), { "gen_ai.request.model": name });
    for (const { name, circuit } of context.providers())
      set("circuit", Number(circuit === "open"), { "gen_ai.provider.name": name });
    if (fabric) readFabric(fabric, set);
  });
  instruments.watch(async (set) => set("ready", Number((await inTime(context.ready())) ?? false)));

  const watchSlow = <Value>(read: () => Promise<Value>, write: (value: Value, set: SetGauge) => void): void => {
    const latest = rested(read);
    instruments.watch(async (set) => {
      const value = await latest();
      if (value !== undefined) write(value, set);
    });
  };
  watchSlow(
    () => statfs(config.cell.dataDir),
    ({ bavail, blocks, bsize }, set) => {
      set("diskFree", bavail * bsize);
      set("diskSize", blocks * bsize);
    },
  );
  watchSlow(
    () => store.countPendingDecisions(),
    (count, set) => set("pending", count),
  );
  const budgets = new BudgetUse();
  watchSlow(
    () => budgets.read(policy(), () => store.readSpending(dayOf(Date.now()))),
    (uses, set) => {
      for (const { attributes, spent, limit } of uses) {
        set("spent", spent, attributes);
        set("limit", limit, attributes);
      }
    },
  );
}

function readFabric(fabric: FabricNode, set: SetGauge): void {
  const { state, members, unconfirmedMs, charter, authority } = fabric;
  for (const each of fabricStates) set("state", Number(each === state), { "cloister.state": each });
  set("members", members.size + 1);
  set("unconfirmed", Math.min(unconfirmedMs, Date.now()) / 1000);
  set("policy", charter.versions.policyVersion);
  set("expiry", authority.identity.certificate.expiresAtMs / 1000);
}

/** Resolves to nothing if `promise` fails or is late. */
function inTime<Value>(promise: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, patienceMs, undefined).unref();
    void promise.then(resolve, () => resolve(undefined)).finally(() => clearTimeout(timer));
  });
}

/** One reading runs at a time, and the last good one stands meanwhile. */
function rested<Value>(read: () => Promise<Value>): () => Promise<Value | undefined> {
  let last: Value | undefined;
  let dueMs = 0;
  async function refresh(startedMs: number): Promise<void> {
    dueMs = Infinity;
    last = await read().catch(() => last);
    dueMs = performance.now() + Math.min(maxRestMs, restFactor * (performance.now() - startedMs));
  }
  return async () => {
    if (performance.now() >= dueMs) await inTime(refresh(performance.now()));
    return last;
  };
}
