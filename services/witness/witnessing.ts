import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { readNote } from "../../cells/proof/note.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import type { FabricNode } from "../fabric/node.ts";
import type { ProofStore } from "../store/proof/proof-store.ts";
import type { Instruments } from "../telemetry/instruments.ts";
import { witnessObserver } from "../telemetry/witness-observer.ts";
import { Auditor, auditMs } from "./auditor.ts";
import { Calls } from "./calls.ts";
import { Collector } from "./collector.ts";
import { Ring, witnessesOfEach } from "./ring.ts";
import { Witness } from "./witness.ts";

const tickMs = 1000;

/** Has this cell's log witnessed, and witnesses its neighbours', over the fabric's links. */
export function startWitnessing(
  { authority, members, peers }: FabricNode,
  store: ProofStore,
  logger: Logger,
  instruments: Instruments | undefined,
): { close(): Promise<void> } {
  const observer = witnessObserver(logger, instruments);
  const stop = new AbortController();
  const { signal } = stop;
  setMaxListeners(0, signal);
  const ring = new Ring(authority.identity.certificate.cell, members);
  const calls = new Calls(peers, ring, signal);
  const witness = new Witness({ store, authority, alarmed: observer.alarmed });
  const collector = new Collector({ store, authority, ring, calls });
  const auditor = new Auditor({ witness, calls, withholding: observer.withholding });
  const due = new Set<string>();
  let sweep = { count: 0, atMs: 0 };

  calls.serve("witness.prove", ({ from }) => collector.offer(from));
  calls.serve("witness.cosign", async (offer, cell) => {
    // A log may not look for witnesses that never saw its past. The slack is for cells that differ on who is live.
    if (!ring.witnessed(2 * witnessesOfEach).includes(cell))
      throw new Fault(notice("forbidden", "This cell is not a witness of that log."));
    const outcome = await witness.observe(cell, offer);
    // Late, or truncated: only a question of the witness's own can tell.
    if (outcome.kind === "stale" && outcome.size > readNote(offer.checkpoint).size) due.add(cell);
    return outcome;
  });

  async function audit(): Promise<void> {
    if (performance.now() >= sweep.atMs) {
      sweep = { count: sweep.count + 1, atMs: performance.now() + auditMs };
      const held = await store.readEvidence("witnessed");
      observer.holds(held.map(({ value }) => value));
      // One more in turn, so that a log whose witnesses have changed still answers to its old ones.
      const inTurn = held.map(({ name }) => name).sort()[sweep.count % held.length];
      for (const cell of [...ring.witnessed(), inTurn]) if (cell) due.add(cell);
    }
    const cells = [...due].filter((cell) => ring.replicaOf(cell));
    due.clear();
    await Promise.all(cells.map((cell) => auditor.audit(cell)));
  }

  async function repeat(work: () => Promise<void>): Promise<void> {
    const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal }).catch(() => {});
    for (await pause(tickMs); !signal.aborted; await pause(tickMs)) {
      await work().catch((error) => {
        observer.unexpected(error);
        return pause(auditMs);
      });
    }
  }

  const running = [repeat(() => collector.collect()), repeat(audit)];
  return {
    async close(): Promise<void> {
      stop.abort();
      await Promise.all(running);
    },
  };
}
