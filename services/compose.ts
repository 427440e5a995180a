import { capabilitiesOf } from "./capabilities.ts";
import type { DeviceStanding } from "./device/standing.ts";
import type { Probes } from "./egress/probe.ts";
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
import { analyzersOf, cascadeOf, catalogOf, localModelSettings, reachableProviders } from "./catalog.ts";
import type { CellConfig } from "./config/cell-schema.ts";
import { LivePolicy } from "./config/live-policy.ts";
import { loadPolicy } from "./config/load.ts";
import type { Documents } from "./documents/open-library.ts";
import type { Egress } from "./egress/egress.ts";
import type { openToolServers } from "./egress/mcp/open-tool-servers.ts";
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

type Parts = {
  logger: Logger;
  instruments: Instruments | undefined;
  observer: CellObserver;
  policyFile: LivePolicy;
  policy: { readonly current: Policy };
  hops: Hops;
  store: Store;
  journal: OpenJournal;
  running: RunningTurns;
  presence: Presence;
  fabric: FabricNode | undefined;
  arrivals: Arrivals;
  /** Only on an enrolled device. */
  standing: DeviceStanding | undefined;
  keys: ApiKeys;
  shelf: Shelf;
  trust: () => Promise<Trust>;
  modelSettings: LocalModelSettings[];
  localModels: LocalModels;
  egress: Egress | undefined;
  probes: Probes;
  guards: Guards;
  budgets: Budgets;
  cell: Cell;
  documents: Documents;
  toolServers: Awaited<ReturnType<typeof openToolServers>>;
  sessions: Runner;
  sweeper: Sweeper;
  witnessing: object | undefined;
  forgetting: object;
  credentials: Credentials;
  admin: AdminContext;
  dispatcher: Dispatcher;
  gateway: GatewayContext;
};

/** A cell's parts, each made when it is first asked for, so that a small command starts little. */
export type Composition = {
  config: CellConfig;
  get<Name extends keyof Parts>(name: Name): Promise<Parts[Name]>;
  close(): Promise<void>;
};

export function compose(config: CellConfig, { brief = false } = {}): Composition {
  const scope = container.createChildContainer();
  const closers: (() => unknown)[] = [];
  const get: Composition["get"] = (name) => scope.resolve(name);
  const closing = <Part extends { close(): unknown }>(part: Part): Part => {
    closers.push(() => part.close());
    return part;
  };
  // These parts make no spans, so a command that needs only them loads no exporter.
  const measuring = async (): Promise<Instruments | undefined> => (brief ? undefined : get("instruments"));
  const { id, tier, region = null, clearance = null } = config.cell;

  const factories: { [Name in keyof Parts]: () => Promise<Parts[Name]> } = {
    logger: async () => createLogger(id, config.logLevel),
    instruments: async () => closing(await startExporting(id, await get("logger"), brief)).instruments,
    observer: async () => turnObserver(await get("logger"), await get("instruments")),
    hops: async () => hopsOf(id, await get("instruments")),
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
    store: async () => closing(await openCellStore(config, brief)),
    running: async () => new RunningTurns(),
    presence: async () => new Presence(config.cell),
    async fabric(): Promise<FabricNode | undefined> {
      if (!config.fabric) return undefined;
      const { openFabric } = await import("./fabric/open-fabric.ts");
      const parts = {
        store: await get("store"),
        presence: await get("presence"),
        logger: await get("logger"),
        instruments: await measuring(),
      };
      return closing(await openFabric(config, config.fabric, parts)).node;
    },
    arrivals: async () => closing(await (await import("./moving/arrivals.ts")).followArrivals(await get("store"), id)),
    async standing(): Promise<Parts["standing"]> {
      const opened =
        config.device && (await (await import("./device/standing.ts")).openStanding(config, await get("store")));
      return opened && closing(opened);
    },
    keys: async () =>
      new ApiKeys(await get("store"), async (credential) => {
        const { holderOfDevice } = await import("./device/admission.ts");
        return holderOfDevice(await get("fabric"), await get("store"), credential);
      }),
    shelf: () => openShelf(config),
    modelSettings: async () => localModelSettings(config, (await get("shelf")).trusted),
    journal: async () =>
      closing(
        await (await import("./store/open-journal.ts")).openJournal(
          config,
          await get("store"),
          await get("logger"),
          await measuring(),
        ),
      ),
    async trust(): Promise<Parts["trust"]> {
      const [store, fabric, shelf] = [await get("store"), await get("fabric"), await get("shelf")];
      const standing = await get("standing");
      return async () => ({ ...trustOf(await store.logKeys(), fabric, shelf), ...standing?.trust });
    },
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
      return closing(
        await (await import("./egress/egress.ts")).openEgress(providers, { env: process.env, sealKey, onCircuit }),
      );
    },
    probes: async () => (await import("./egress/probe.ts")).probesWith(process.env),
    guards: async () => ({
      detect: await (await import("./guard/detector.ts")).loadDetector(),
      memory: scanMemory(),
      analyzers: analyzersOf(config, await get("egress")),
    }),
    async budgets(): Promise<Budgets> {
      // Opening the journal charges the turns that a crash cut off.
      const [journal, policy] = [await get("journal"), await get("policy")];
      const { openBudgets } = await import("./quota/open-budgets.ts");
      const budgets = await openBudgets({
        config,
        store: await get("store"),
        logger: await get("logger"),
        policy: () => policy.current,
        peers: (await get("fabric"))?.peers,
        awaits: config.fabric && (await get("arrivals")).awaits,
      });
      journal.onReplicaLost(() => budgets.recount());
      return closing(budgets);
    },
    async documents(): Promise<Documents> {
      const parts = { config, cell: await get("cell"), store: await get("store"), logger: await get("logger") };
      const library = await (await import("./documents/open-library.ts")).openLibrary(parts);
      return closing((await import("./knowledge/finding.ts")).withEntries(parts, library));
    },
    async toolServers(): Promise<Parts["toolServers"]> {
      const parts = {
        config,
        store: await get("store"),
        logger: await get("logger"),
        wakeups: (await get("budgets")).wakeups,
        get logKey(): KeyObject {
          return currentLogKey(config);
        },
      };
      return closing(await (await import("./egress/mcp/open-tool-servers.ts")).openToolServers(parts));
    },
    async sessions(): Promise<Runner> {
      const [{ owner, dead }, { wakeups }] = [await get("journal"), await get("budgets")];
      const ports = { library: await get("documents"), servers: await get("toolServers"), store: await get("store") };
      const { knowledgePort } = await import("./knowledge/finding.ts");
      const { Runner } = await import("./sessions/runner.ts");
      const operations = await (await import("./operations/operations.ts")).openOperations(get);
      if (config.device)
        operations.push(...(await (await import("./device/tools/tools.ts")).deviceTools({ config, get })));
      const runner = new Runner({
        knowledge: knowledgePort({ cell: await get("cell"), store: ports.store }),
        ...ports,
        operations,
        cell: await get("cell"),
        running: await get("running"),
        wakeups,
        owner,
        dead,
      });
      const { proposeContributions } = await import("./knowledge/contributions.ts");
      runner.councils.keeping.contributed = (run): Promise<void> => proposeContributions(runner.parts, run);
      const { keepCouncilChange } = await import("./changes/from-council.ts");
      runner.councils.keeping.change = (...made): Promise<string> => keepCouncilChange(runner.parts, ...made);
      return runner;
    },
    sweeper: async () => closing(new (await import("./sessions/sweeper.ts")).Sweeper(await get("sessions"))),
    async witnessing(): Promise<Parts["witnessing"]> {
      const fabric = await get("fabric");
      if (!fabric) return undefined;
      const { startWitnessing } = await import("./witness/witnessing.ts");
      return closing(startWitnessing(fabric, await get("store"), await get("logger"), await get("instruments")));
    },
    async forgetting(): Promise<object> {
      const logger = await get("logger");
      const onForgotten = (): void => logger.info("caches dropped after an erasure");
      const held = {
        guards: await get("guards"),
        sessions: await get("sessions"),
        localModels: await get("localModels"),
      };
      return closing(await followErasures({ ...held, store: await get("store"), onForgotten }));
    },
    async credentials(): Promise<Credentials> {
      return new (await import("./signin/credentials.ts")).Credentials({
        keys: await get("keys"),
        store: await get("store"),
        policy: (await get("cell")).policy,
        authority: (await get("fabric"))?.authority,
        provider:
          config.oidc &&
          closing(new (await import("./egress/oidc/provider.ts")).OidcProvider(config.oidc, process.env)),
      });
    },
    async admin(): Promise<AdminContext> {
      const { cell, running, fabric, store, sessions, credentials, canRecord } = await get("gateway");
      const [presence, egress] = [await get("presence"), await get("egress")];
      return {
        config,
        cell,
        running,
        fabric,
        store,
        sessions,
        credentials,
        keys: await get("keys"),
        toolServers: await get("toolServers"),
        logger: await get("logger"),
        localModels: await get("localModels"),
        policy: cell.policy,
        capabilities: () => capabilitiesOf({ config, get }),
        self: () => presence.member(),
        providers: () => egress?.health() ?? [],
        wakeups: (await get("budgets")).wakeups,
        ready: async () => !running.draining && !fabric?.refusal && canRecord(),
      };
    },
    dispatcher: async () => closing(new (await import("./admin/dispatcher.ts")).Dispatcher(await get("admin"))),
    gateway: async () => ({
      config,
      admin: () => get("dispatcher"),
      sessions: await get("sessions"),
      cell: await get("cell"),
      keys: await get("credentials"),
      credentials: await get("credentials"),
      running: await get("running"),
      fabric: await get("fabric"),
      hops: await get("hops"),
      store: await get("store"),
      documents: await get("documents"),
      observer: await get("observer"),
      trust: await get("trust"),
      canRecord: (await get("journal")).canRecord,
      maxBodyBytes: config.http.maxBodyMb * 2 ** 20,
    }),
    async cell(): Promise<Cell> {
      const policy = await get("policy");
      await (await get("store")).keepEvidence(policyEvidence(policy.current));
      const catalog = catalogOf(config, await get("modelSettings"), await get("localModels"), await get("egress"));
      const ports = {
        guards: await get("guards"),
        quota: (await get("budgets")).quota,
        journal: (await get("journal")).journal,
        observer: await get("observer"),
      };
      const node = await get("fabric");
      await node?.join();
      return {
        fabric: node && {
          ...(await import("./fabric/borrowing.ts")).fabricView(node),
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
        ...ports,
        nowMs: Date.now,
        newId,
        saltedDigest,
      };
    },
  };
  for (const [name, make] of Object.entries(factories))
    scope.register(name, { useFactory: instanceCachingFactory<unknown>(make) });

  return {
    config,
    get,
    // tsyringe does not dispose of what a factory made.
    async close(): Promise<void> {
      for (const close of closers.splice(0).reverse()) await close();
    },
  };
}
