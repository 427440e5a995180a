import type { Clock } from "../../../cells/actor/clock.ts";
import type { Tier } from "../../../cells/policy/words.ts";
import type { CatalogEntry } from "../../../cells/turn/ports.ts";
import type { Identity } from "../../../services/fabric/authority.ts";
import { fabricView } from "../../../services/fabric/borrowing.ts";
import { verifierOf } from "../../../services/fabric/ed25519.ts";
import { lending } from "../../../services/fabric/lending.ts";
import { FabricNode } from "../../../services/fabric/node.ts";
import { Presence } from "../../../services/fabric/presence.ts";
import { openRecords } from "../../../services/fabric/records.ts";
import type { TurnContext } from "../../../services/gateway/context.ts";
import { turnEndpoints } from "../../../services/gateway/endpoints.ts";
import { forwardedTurns } from "../../../services/gateway/forwarded.ts";
import { RunningTurns } from "../../../services/gateway/running.ts";
import { takeTurn } from "../../../services/gateway/take-turn.ts";
import { fabricLedger } from "../../../services/quota/fabric-ledger.ts";
import { hopsOf } from "../../../services/telemetry/hops.ts";
import { memoryCell } from "../scripted.ts";
import { Disk } from "./disk.ts";
import { type Network, Port } from "./network.ts";

export const maxStaleMs = 6000;

/** Every cell checks the same signatures, so each is computed once. */
const verdicts = new Map<string, boolean>();
const rememberingVerifierOf: typeof verifierOf = (key) => {
  const verify = verifierOf(key);
  return (message, signature) => {
    const name = key + Buffer.concat([signature, message]).toString("latin1");
    if (verdicts.size > 1000) verdicts.clear();
    if (!verdicts.has(name)) verdicts.set(name, verify(message, signature));
    return verdicts.get(name)!;
  };
};

/** A key is its workspace's name, and Anna's. */
const keys: TurnContext["keys"] = {
  holderOf: async (workspace) => ({
    key: workspace,
    principal: { id: `anna-${workspace}`, user: "anna", workspace },
    agent: null,
    role: null,
    expiresAtMs: null,
    leasedUntilMs: null,
  }),
};

export type Exchange = {
  status: number;
  headers: Record<string, string>;
  text: string;
  read: boolean;
  ended: boolean;
  left: boolean;
  leave(): void;
};

export type Machine = { identity: Identity; tier: Tier; epochMs: number; models(clock: Clock): CatalogEntry[] };

/** The product's own fabric, gateway, turn and ledger, on a simulated clock, network and disk. */
export class SimulatedCell {
  readonly disk = new Disk();
  readonly machine: Machine;
  readonly bugs: unknown[] = [];
  process: { port: Port; context: TurnContext; node: FabricNode } | undefined;
  readonly #network: Network;
  #port: Port | undefined;

  constructor(network: Network, machine: Machine) {
    this.#network = network;
    this.machine = machine;
  }

  get id() {
    return this.machine.identity.certificate.cell;
  }

  async start() {
    if (this.#port) return;
    const { time } = this.#network;
    const { identity, tier, models } = this.machine;
    const port = new Port(this.#network);
    this.#port = port;
    const wallMs = () => this.machine.epochMs + time.nowMs;
    const after: Clock["after"] = (delayMs, act) => time.after(delayMs, () => this.#port === port && act());
    this.disk.recover();
    const { journal, store } = this.disk.mount(() => new Promise((flushed) => after(1, flushed)));
    const place = {
      id: this.id,
      tier,
      region: identity.certificate.region!,
      clearance: identity.certificate.clearance!,
    };
    const presence = new Presence({ ...place, dataDir: "" });
    const unexpected = (error: unknown) => void this.bugs.push(error);
    const node = new FabricNode({
      identity,
      presence,
      bus: port,
      registry: port,
      records: await openRecords(store, "simulated"),
      store,
      clock: { nowMs: () => time.nowMs, after },
      wallMs,
      maxStaleMs,
      observer: { ignored() {}, adopted() {}, unreadable: unexpected, checked() {}, unexpected },
      verifierOf: rememberingVerifierOf,
    });
    const [clock, policy] = [{ nowMs: wallMs, after }, () => node.policy];
    const quota = fabricLedger({
      cell: this.id,
      clock,
      peers: node.peers,
      policy,
      store,
      spending: this.disk.spending(wallMs()),
    });
    const entries = models(clock);
    const { cell } = memoryCell(entries, { ...place, policy, quota, journal, nowMs: wallMs, fabric: fabricView(node) });
    cell.observer.unexpected = unexpected;
    const context = { cell, keys, store, running: new RunningTurns(), fabric: node, hops: hopsOf(this.id, undefined) };
    node.peers.serve("forward", forwardedTurns(context, 2 ** 24));
    node.peers.serve("borrow", lending(cell, context.running, context.hops));
    const offers = new Map(entries.map(({ listing, digest }) => [listing.name, { listing, digest, loaded: true }]));
    presence.activity = { url: `http://${this.id}`, running: context.running, offers: () => offers };
    await node.join();
    if (this.#port === port) this.process = { port, context, node };
  }

  crash() {
    this.#network.ports.delete(this.#port!);
    this.#port = this.process = undefined;
  }

  /** `paced` makes the client wait before it reads more. */
  ask(workspace: string, body: object, paced?: () => Promise<void>): Exchange {
    const { context, port } = this.process!;
    const { running } = context;
    const slot = running.enter(workspace);
    const exchange: Exchange = {
      status: 0,
      headers: {},
      text: "",
      read: false,
      ended: false,
      left: false,
      leave() {
        exchange.left = true;
        slot.controller.abort();
      },
    };
    const alive = () => this.#port === port;
    const outlet = {
      get started() {
        return exchange.status !== 0;
      },
      start: (status: number, headers: Record<string, string>) =>
        void (alive() && Object.assign(exchange, { status, headers })),
      write(data: string | Uint8Array) {
        if (alive()) exchange.text += Buffer.from(data);
        return paced?.();
      },
      destroy() {},
    };
    const read = async () => {
      exchange.read = true;
      return Buffer.from(JSON.stringify(body));
    };
    const arrival = { headers: { "x-api-key": workspace }, signal: slot.controller.signal, outlet, body: read };
    void keys.holderOf(workspace).then(async (holder) => {
      await takeTurn(context, turnEndpoints["/v1/chat/completions"], { ...arrival, holder: holder! });
      running.leave(slot);
      exchange.ended = true;
    });
    return exchange;
  }
}
