import { setTimeout as sleep } from "node:timers/promises";
import type { Workspace } from "../../cells/policy/policy.ts";
import { type Custody, isCurrentOn } from "../../cells/workspace/custody.ts";
import type { Store } from "../store/store.ts";

const lookEveryMs = 500;

export type Arrivals = { awaits(workspace: Workspace): boolean; close(): Promise<void> };

/** Another process moves a workspace, so each that serves looks to the store for what it has. */
export async function followArrivals(store: Store, cell: string): Promise<Arrivals> {
  const stop = new AbortController();
  const read = async (): Promise<Map<string, Custody>> =>
    new Map((await store.readCustody()).map((each) => [each.workspace, each]));
  let known = await read();
  async function repeat(): Promise<void> {
    while (await sleep(lookEveryMs, true, { signal: stop.signal, ref: false }).catch(() => false))
      known = await read().catch(() => known);
  }
  const loop = repeat();
  return {
    awaits: (workspace) => !isCurrentOn(cell, workspace, known.get(workspace.id)),
    close(): Promise<void> {
      stop.abort();
      return loop;
    },
  };
}
