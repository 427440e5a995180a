import "reflect-metadata";
import type { KeyObject } from "node:crypto";
import type { Logger } from "pino";
import { container, instanceCachingFactory } from "tsyringe";
import type { Guards } from "../cells/guard/findings.ts";
import { compilePolicy, type Policy } from "../cells/policy/policy.ts";
import type { Trust } from "../cells/proof/bundle.ts";
import type { Cell } from "../cells/turn/ports.ts";
import type { AdminContext } from "./admin/context.ts";
import type { Dispatcher } from "./admin/dispatcher.ts";
import { capabilitiesOf } from "./capabilities.ts";
import { analyzersOf, cascadeOf, catalogOf, localModelSettings, reachableProviders } from "./catalog.ts";
import type { CellConfig } from "./config/cell-schema.ts";
import { LivePolicy } from "./config/live-policy.ts";
import { loadPolicy } from "./config/load.ts";
import type { DeviceStanding } from "./device/standing.ts";
import type { Documents } from "./documents/open-library.ts";
import type { Egress } from "./egress/egress.ts";
import type { OpenToolServers } from "./egress/mcp/open-tool-servers.ts";
import type { Probes } from "./egress/probe.ts";
import { followErasures } from "./erase/forgetting.ts";
import type { FabricNode } from "./fabric/node.ts";
import { Presence } from "./fabric/presence.ts";
import type { GatewayContext } from "./gateway/context.ts";
import { RunningTurns } from "./gateway/running.ts";
import { scanMemory } from "./guard/scan-memory.ts";
import type { LocalModels } from "./inference/local-models.ts";
import type { LocalModelSettings } from "./inference/settings.ts";
import { ApiKeys } from "./keys/api-keys.ts";
import { currentLogKey, derivedKey, openShelf } from "./keys/signing-keys.ts";
import type { Shelf } from "./models/shelf.ts";
import type { Arrivals } from "./moving/arrivals.ts";
import { policyEvidence } from "./proof/policy-evidence.ts";
import { trustOf } from "./proof/trust.ts";
import type { Budgets } from "./quota/open-budgets.ts";
import type { Runner } from "./sessions/runner.ts";
import type { Sweeper } from "./sessions/sweeper.ts";
import type { Credentials } from "./signin/credentials.ts";
import { newId, saltedDigest } from "./store/ids.ts";
import type { OpenJournal } from "./store/open-journal.ts";
import { openCellStore } from "./store/open-store.ts";
import type { Store } from "./store/store.ts";
import { startExporting } from "./telemetry/export.ts";
import { type Hops, hopsOf } from "./telemetry/hops.ts";
import { inferenceObserver } from "./telemetry/inference-observer.ts";
import type { Instruments } from "./telemetry/instruments.ts";
import { createLogger } from "./telemetry/logger.ts";
import { type CellObserver, turnObserver } from "./telemetry/turn-observer.ts";

/** What everything else stands on. */
type Ground = {
  logger: Logger;
  instruments: Instruments | undefined;
  observer: CellObserver;
  hops: Hops;
  store: Store;
  journal: OpenJournal;
  running: RunningTurns;
  shelf: Shelf;
};

/** Whose word the cell takes, and on whom. */
type Authority = {
  policyFile: LivePolicy;
  policy: { readonly current: Policy };
  presence: Presence;
  fabric: FabricNode | undefined;
  /** Only on an enrolled device. */
  standing: DeviceStanding | undefined;
  witnessing: object | undefined;
  keys: ApiKeys;
  credentials: Credentials;
  trust: () => Promise<Trust>;
};

/** What a turn needs. */
type Turns = {
  modelSettings: LocalModelSettings[];
  localModels: LocalModels;
  egress: Egress | undefined;
  probes: Probes;
  guards: Guards;
  arrivals: Arrivals;
  budgets: Budgets;
  cell: Cell;
};

/** What a session needs besides. */
type Sessions = {
  documents: Documents;
  toolServers: OpenToolServers;
  sessions: Runner;
  sweeper: Sweeper;
  forgetting: object;
};

type WaysIn = { gateway: GatewayContext; admin: AdminContext; dispatcher: Dispatcher };

type Parts = Ground & Authority & Turns & Sessions & WaysIn;

/** A cell's parts, each made when it is first asked for, so that a small command starts little. */
export type Composition = {
  config: CellConfig;
  get<Name extends keyof Parts>(name: Name): Promise<Parts[Name]>;
  close(): Promise<void>;
};

type Factories<Layer> = { [Name in keyof Layer]: () => Promise<Layer[Name]> };

/** What a factory makes its part with. */
type Workshop = Pick<Composition, "config" | "get"> & {
  /** The process is a command, and will not serve. */
  brief: boolean;
  /** Made in this order. */
  all<Name extends keyof Parts>(...names: Name[]): Promise<Pick<Parts, Name>>;
  /** Parts close in the reverse of the order in which they were made. */
  closing<Part extends { close(): unknown }>(part: Part): Part;
  /** For parts that make no spans, so that a command which needs only them loads no exporter. */
  measuring(): Promise<Instruments | undefined>;
};

export function compose(config: CellConfig, { brief = false } = {}): Composition {
  const scope = container.createChildContainer();
  // tsyringe does not dispose of what a factory made.
  const opened: { close(): unknown }[] = [];
  const get: Composition["get"] = (name) => scope.resolve(name);
  const shop: Workshop = {
    config,
    get,
    brief,
    async all<Name extends keyof Parts>(...names: Name[]): Promise<Pick<Parts, Name>> {
      const parts = {} as Pick<Parts, Name>;
      for (const name of names) parts[name] = await get(name);
      return parts;
    },
    closing<Part extends { close(): unknown }>(part: Part): Part {
      opened.push(part);
      return part;
    },
    measuring: async () => (brief ? undefined : get("instruments")),
  };
  for (const layer of [ground, authority, turns, sessions, waysIn])
    for (const [name, make] of Object.entries(layer(shop)))
      scope.register(name, { useFactory: instanceCachingFactory<unknown>(make) });

  return {
    config,
    get,
    async close(): Promise<void> {
      for (const part of opened.splice(0).reverse()) await part.close();
    },
  };
}

const ground = ({ config, get, brief, closing, measuring }: Workshop): Factories<Ground> => ({
  logger: async () => createLogger(config.cell.id, config.logLevel),
  instruments: async () => closing(await startExporting(config.cell.id, await get("logger"), brief)).instruments,
  observer: async () => turnObserver(await get("logger"), await get("instruments")),
  hops: async () => hopsOf(config.cell.id, await get("instruments")),
  store: async () => closing(await openCellStore(config, brief)),
  async journal(): Promise<OpenJournal> {
    const { openJournal } = await import("./store/open-journal.ts");
    return closing(await openJournal(config, await get("store"), await get("logger"), await measuring()));
  },
  running: async () => new RunningTurns(),
  shelf: () => openShelf(config),
});

const authority = ({ config, get, all, closing, measuring }: Workshop): Factories<Authority> => ({
  policyFile: async () => closing(new LivePolicy(config, compilePolicy(await loadPolicy(config)))),
  async policy(): Promise<Parts["policy"]> {
    const charter = (await get("fabric"))?.charter;
    if (!charter) return (await get("standing")) ?? get("policyFile");
    // Without NATS, the policy that the store kept will do.
    await charter.refresh().catch(() => {});
    return {
      get current(): Policy {
        return charter.policy;
      },
    };
  },
  presence: async () => new Presence(config.cell),
  async fabric(): Promise<FabricNode | undefined> {
    if (!config.fabric) return undefined;
    const { openFabric } = await import("./fabric/open-fabric.ts");
    const parts = { ...(await all("store", "presence", "logger")), instruments: await measuring() };
    return closing(await openFabric(config, config.fabric, parts)).node;
  },
  async standing(): Promise<Parts["standing"]> {
    if (!config.device) return undefined;
    const { openStanding } = await import("./device/standing.ts");
    const opened = await openStanding(config, await get("store"));
    return opened && closing(opened);
  },
  async witnessing(): Promise<Parts["witnessing"]> {
    const fabric = await get("fabric");
    if (!fabric) return undefined;
    const { startWitnessing } = await import("./witness/witnessing.ts");
    return closing(startWitnessing(fabric, await get("store"), await get("logger"), await get("instruments")));
  },
  keys: async () =>
    new ApiKeys(await get("store"), async (credential) => {
      const { holderOfDevice } = await import("./device/admission.ts");
      return holderOfDevice(await get("fabric"), await get("store"), credential);
    }),
  async credentials(): Promise<Credentials> {
    const { Credentials } = await import("./signin/credentials.ts");
    const { keys, store, cell, fabric } = await all("keys", "store", "cell", "fabric");
    const provider =
      config.oidc && closing(new (await import("./egress/oidc/provider.ts")).OidcProvider(config.oidc, process.env));
    return new Credentials({ keys, store, policy: cell.policy, authority: fabric?.authority, provider });
  },
  async trust(): Promise<Parts["trust"]> {
    const { store, fabric, shelf, standing } = await all("store", "fabric", "shelf", "standing");
    return async () => ({ ...trustOf(await store.logKeys(), fabric, shelf), ...standing?.trust });
  },
});

const turns = ({ config, get, all, closing, measuring }: Workshop): Factories<Turns> => ({
  modelSettings: async () => localModelSettings(config, (await get("shelf")).trusted),
  async localModels(): Promise<LocalModels> {
    const observer = inferenceObserver(await get("logger"), await measuring(), await get("modelSettings"));
    const { LocalModels } = await import("./inference/local-models.ts");
    return closing(new LocalModels(config.inference, await get("modelSettings"), observer));
  },
  async egress(): Promise<Egress | undefined> {
    const [providers, logger] = [reachableProviders(config), await get("logger")];
    if (providers.length === 0) return undefined;
    const sealKey = await derivedKey(config, "cloister thinking seal");
    const onCircuit = (provider: string, state: string): void =>
      logger.warn({ provider, state }, "provider circuit changed");
    const { openEgress } = await import("./egress/egress.ts");
    return closing(await openEgress(providers, { env: process.env, sealKey, onCircuit }));
  },
  probes: async () => (await import("./egress/probe.ts")).probesWith(process.env),
  guards: async () => ({
    detect: await (await import("./guard/detector.ts")).loadDetector(),
    memory: scanMemory(),
    analyzers: analyzersOf(config, await get("egress")),
  }),
  async arrivals(): Promise<Arrivals> {
    const { followArrivals } = await import("./moving/arrivals.ts");
    return closing(await followArrivals(await get("store"), config.cell.id));
  },
  async budgets(): Promise<Budgets> {
    // Opening the journal charges the turns that a crash cut off.
    const { journal, policy, fabric, ...parts } = await all("journal", "policy", "fabric", "store", "logger");
    const { openBudgets } = await import("./quota/open-budgets.ts");
    const awaits = fabric && (await get("arrivals")).awaits;
    const budgets = await openBudgets({ ...parts, config, policy: () => policy.current, peers: fabric?.peers, awaits });
    journal.onReplicaLost(() => budgets.recount());
    return closing(budgets);
  },
  async cell(): Promise<Cell> {
    const { id, tier, region = null, clearance = null } = config.cell;
    const { policy, store, fabric } = await all("policy", "store", "fabric");
    await store.keepEvidence(policyEvidence(policy.current));
    const catalog = catalogOf(config, await get("modelSettings"), await get("localModels"), await get("egress"));
    const { guards, budgets, journal, observer } = await all("guards", "budgets", "journal", "observer");
    await fabric?.join();
    return {
      fabric: fabric && {
        ...(await import("./fabric/borrowing.ts")).fabricView(fabric),
        awaits: (await get("arrivals")).awaits,
      },
      device: await get("standing"),
      id,
      tier,
      region,
      clearance,
      policy: () => policy.current,
      catalog,
      cascade: cascadeOf(config, catalog),
      guards,
      quota: budgets.quota,
      journal: journal.journal,
      observer,
      nowMs: Date.now,
      newId,
      saltedDigest,
    };
  },
});

const sessions = ({ config, get, all, closing }: Workshop): Factories<Sessions> => ({
  async documents(): Promise<Documents> {
    const parts = { config, ...(await all("cell", "store", "logger")) };
    const library = await (await import("./documents/open-library.ts")).openLibrary(parts);
    return closing((await import("./knowledge/finding.ts")).withEntries(parts, library));
  },
  async toolServers(): Promise<OpenToolServers> {
    const { budgets, ...parts } = await all("store", "logger", "budgets");
    const { openToolServers } = await import("./egress/mcp/open-tool-servers.ts");
    const logKey = (): KeyObject => currentLogKey(config);
    return closing(await openToolServers({ ...parts, config, wakeups: budgets.wakeups, logKey }));
  },
  async sessions(): Promise<Runner> {
    const [{ owner, dead }, { wakeups }] = [await get("journal"), await get("budgets")];
    const ports = { library: await get("documents"), servers: await get("toolServers"), owner, dead, wakeups };
    const parts = await all("cell", "store", "running", "fabric", "trust", "localModels");
    return (await import("./sessions/open-sessions.ts")).openSessions({ ...parts, ...ports, config });
  },
  sweeper: async () => closing(new (await import("./sessions/sweeper.ts")).Sweeper(await get("sessions"))),
  async forgetting(): Promise<object> {
    const { logger, ...held } = await all("logger", "guards", "sessions", "localModels", "store");
    const onForgotten = (): void => logger.info("caches dropped after an erasure");
    return closing(await followErasures({ ...held, onForgotten }));
  },
});

const waysIn = ({ config, get, all, closing }: Workshop): Factories<WaysIn> => ({
  gateway: async () => ({
    ...(await all("sessions", "cell", "credentials", "running", "fabric", "hops", "store", "documents")),
    ...(await all("observer", "trust")),
    config,
    admin: () => get("dispatcher"),
    keys: await get("credentials"),
    canRecord: (await get("journal")).canRecord,
    maxBodyBytes: config.http.maxBodyMb * 2 ** 20,
  }),
  async admin(): Promise<AdminContext> {
    const parts = await all("sessions", "cell", "credentials", "running", "fabric", "store", "keys");
    const { presence, egress, budgets, journal } = await all("presence", "egress", "budgets", "journal");
    return {
      ...parts,
      ...(await all("toolServers", "logger", "localModels")),
      config,
      policy: parts.cell.policy,
      capabilities: () => capabilitiesOf({ config, get }),
      self: () => presence.member(),
      providers: () => egress?.health() ?? [],
      wakeups: budgets.wakeups,
      ready: async () => !parts.running.draining && !parts.fabric?.refusal && journal.canRecord(),
    };
  },
  dispatcher: async () => closing(new (await import("./admin/dispatcher.ts")).Dispatcher(await get("admin"))),
});
