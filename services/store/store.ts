import type { KeyObject } from "node:crypto";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { createBirpc } from "birpc";
import type { NodeId } from "../../cells/proof/tree.ts";
import type { Principal } from "../../cells/turn/turn.ts";
import { fenced, movingFault } from "../../cells/workspace/custody.ts";
import type { Allowance, AllowanceChange } from "./allowances.ts";
import type { ChangeStore } from "./changes/change-store.ts";
import type { CouncilStore } from "./councils.ts";
import type { DocumentStore } from "./documents/document-store.ts";
import type { ErasureStore } from "./erase/erasure-store.ts";
import type { InstructionStore } from "./instructions.ts";
import type { KeyHolder, KeyListing, KeyRecord } from "./keys.ts";
import type { KnowledgeStore } from "./knowledge/knowledge-store.ts";
import type { Sweep } from "./leases.ts";
import type { LeafListing, LeafQuery, LeafSpan } from "./leaves.ts";
import type { LoggedAction } from "./log.ts";
import type { LogKeyStore } from "./log-keys.ts";
import type { MovingStore } from "./moving/moving-store.ts";
import { cannotOpen, outage, outageFault } from "./outage.ts";
import type { PostgresPlace } from "./postgres-place.ts";
import type { ProofStore } from "./proof/proof-store.ts";
import type { FabricRecord } from "./records.ts";
import { hasRoom } from "./room.ts";
import type { SessionStore } from "./sessions/session-store.ts";
import type { SignInStore } from "./sign-ins.ts";
import type { StepStore } from "./steps.ts";
import type { ToolPinStore } from "./tool-pins.ts";
import type { OpenCharge, TurnChanges } from "./turns.ts";
import type { Spending, UsageQuery, UsageReport } from "./usage-query.ts";

/** A cell's durable state. A change resolves once it is on disk. Several processes may hold the same store open. */
export interface Store
  extends ChangeStore,
    DocumentStore,
    CouncilStore,
    ErasureStore,
    InstructionStore,
    KnowledgeStore,
    LogKeyStore,
    MovingStore,
    ToolPinStore,
    SessionStore,
    SignInStore,
    StepStore,
    ProofStore {
  /**
   * `owner` names the process, whose open turns others close if it dies. A turn's first receipt stands and is counted
   * once. Returns the ids of the turns that already had another.
   */
  changeTurns(owner: string, changes: TurnChanges): Promise<string[]>;
  /** Marks an owner as alive to processes that cannot see its file lock. */
  renewLease(owner: string): Promise<void>;
  endLease(owner: string): Promise<void>;
  /** Those of these owners that have ended their lease, or been found dead. */
  withoutLease(owners: string[]): Promise<string[]>;
  /** Closes the turns of the owners that have been silent for a whole lease while `witness` kept renewing its own. */
  closeLapsedOwners(witness: string): Promise<Sweep>;
  ownersOfOpenTurns(): Promise<string[]>;
  /** Returns how many there were. */
  closeCrashedTurns(owner: string): Promise<number>;
  recordAction(action: LoggedAction): Promise<void>;
  listLeaves(query: LeafQuery): Promise<LeafListing[]>;
  leafSpan(period: Pick<LeafQuery, "fromMs" | "toMs">): Promise<LeafSpan>;
  /** The hashes of these steps of a proof, in base64. */
  hashesOf(path: NodeId[][]): Promise<string[]>;
  principalOf(workspace: string, user: string): Promise<Principal>;
  addKey(key: KeyRecord, by?: string): Promise<void>;
  findKey(hash: string): Promise<KeyHolder | undefined>;
  revokeKey(id: string, by?: string): Promise<boolean>;
  /** All, or the one of that id. */
  listKeys(id?: string): Promise<KeyListing[]>;
  mergeKeys(keys: KeyListing[]): Promise<void>;
  /** Revokes the keys that these certificates vouched for. */
  revokeKeysOf(issuers: string[]): Promise<void>;
  keepRecord(record: FabricRecord): Promise<void>;
  readRecords(): Promise<FabricRecord[]>;
  readAllowances(counter: string): Promise<Allowance[]>;
  /** False if another change came first. */
  swapAllowances(change: AllowanceChange): Promise<boolean>;
  /** From one snapshot: the month's spending, and the open turns that are not yet part of it. */
  readLedger(day: string): Promise<{ spending: Spending[]; open: OpenCharge[] }>;
  readUsage(query: UsageQuery): Promise<UsageReport>;
  /** `day` is a UTC day, as YYYY-MM-DD. */
  readSpending(day: string): Promise<Spending[]>;
  close(): Promise<void>;
}

export type StoreOptions = ({ file: string } | { postgres: PostgresPlace }) & {
  cell: string;
  logKey: KeyObject;
  /** The folder in which a rotation leaves the next key. */
  keys?: string;
  /** For a command, and not for a cell that serves. */
  brief?: boolean;
};

export type StoreThread = Store & { open(options: StoreOptions): Promise<void> };

/** Its garbage is short-lived, and the default young generation alone would take 48 MB. */
const resourceLimits = { maxYoungGenerationSizeMb: 6 };

/** Where the store's code runs. */
type Host = { port: Worker | MessagePort; end(): unknown };

/**
 * On a thread of its own, neither a flush nor a signature holds up the event loop, and a busy event loop does not keep
 * the log's head from other replicas.
 */
function ownThread(): Host {
  const port = new Worker(createRequire(import.meta.url).resolve("#store-worker"), { execArgv: [], resourceLimits });
  return { port, end: () => port.terminate() };
}

/** A command serves one person, who would wait for the store anyway. This spares it a thread's memory and start. */
async function thisThread(): Promise<Host> {
  const { port1: port, port2 } = new MessageChannel();
  (await import("./serve-store.ts")).serveStore(port2);
  return { port, end: () => port.close() };
}

function faultOf(error: Error): Error {
  if (error.cause === outage) return outageFault(error);
  return error.message.endsWith(fenced) ? movingFault() : error;
}

export async function openStore(options: StoreOptions): Promise<Store> {
  const { port, end } = options.brief && "file" in options ? await thisThread() : ownThread();
  const thread = createBirpc<StoreThread>(
    {},
    {
      post: (data) => port.postMessage(data),
      on: (receive) => port.on("message", receive),
      deserialize: (data) => (data.e ? { ...data, e: faultOf(data.e) } : data),
      timeout: -1,
    },
  );
  // Its errors have no listener on purpose: a cell that has lost its store should end, and be started again.
  for (const ended of ["exit", "close"]) port.on(ended, () => thread.$close());
  try {
    await thread.open(options);
  } catch (error) {
    await end();
    if ("postgres" in options) throw cannotOpen(options.postgres, error);
    const full = !(await hasRoom(dirname(options.file)).catch(() => true));
    throw new Error(`Cannot open ${options.file}: ${(error as Error).message}.${full ? " Its disk is full." : ""}`);
  }
  const close = (): Promise<void> => thread.close().finally(end);
  return new Proxy(thread, { get: (target, name) => (name === "close" ? close : Reflect.get(target, name)) });
}
