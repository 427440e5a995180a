import type { Logger } from "pino";
import { envelopeOf } from "../../cells/fabric/signed.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { durationMs, type FabricConfig } from "../config/fabric-schema.ts";
import { systemClock } from "../config/system-clock.ts";
import type { Store } from "../store/store.ts";
import { fabricObserver } from "../telemetry/fabric-observer.ts";
import type { Instruments } from "../telemetry/instruments.ts";
import { fingerprintOf } from "./ed25519.ts";
import { loadIdentity } from "./identity.ts";
import { NatsBus, natsOptionsOf } from "./nats-bus.ts";
import { NatsRegistry } from "./nats-registry.ts";
import { FabricNode } from "./node.ts";
import type { Presence } from "./presence.ts";
import { openRecords } from "./records.ts";

export type FabricParts = { store: Store; presence: Presence; logger: Logger; instruments: Instruments | undefined };

/** Connects an enrolled cell to NATS, or keeps trying. It announces nothing until it joins. */
export async function openFabric(
  config: CellConfig,
  settings: FabricConfig,
  parts: FabricParts,
): Promise<{ node: FabricNode; close(): Promise<void> }> {
  const { store, presence, logger, instruments } = parts;
  const identity = await loadIdentity(config);
  const { serial, issuedAtMs } = identity.certificate;
  await store.keepEvidence({
    kind: "certificate",
    name: serial,
    version: issuedAtMs,
    value: envelopeOf("certificate", identity.signed),
  });
  const options = await natsOptionsOf(settings, `cloister ${config.cell.id}`);
  const fabric = fingerprintOf(identity.root);
  const bus = new NatsBus();
  const node = new FabricNode({
    identity,
    presence,
    bus,
    registry: new NatsRegistry(bus, `cloister-${fabric}`, settings),
    records: await openRecords(store, fabric),
    store,
    clock: systemClock,
    wallMs: Date.now,
    maxStaleMs: durationMs(settings.maxStale),
    observer: fabricObserver(config, logger, instruments),
  });
  await bus.open(options);
  return {
    node,
    close(): Promise<void> {
      node.close();
      return bus.close();
    },
  };
}
