import assert from "node:assert";
import { createSecretKey } from "node:crypto";
import type { Analyzer, GuardedModel } from "../../cells/guard/cleared.ts";
import type { ProfileName } from "../../cells/turn/profiles/names.ts";
import { detectProfile, profiles } from "../../cells/turn/profiles/profiles.ts";
import type { ProviderConfig, ProviderHealth } from "../config/provider-schema.ts";
import { UsageError } from "../config/usage-error.ts";
import type { Adapter } from "./adapter.ts";
import { anthropicAdapter } from "./anthropic/adapter.ts";
import { Circuit } from "./circuit.ts";
import { connectionsTo, type Env, keyOf } from "./connections.ts";
import { openAiAdapter } from "./openai/adapter.ts";
import { presidioAnalyzer } from "./presidio.ts";
import { Provider, pathUnder } from "./provider.ts";
import { remoteModel } from "./remote-model.ts";
import { sealFor } from "./seal.ts";

export type EgressOptions = {
  env: Env;
  /** 32 secret bytes. Thinking signatures that clients hold are good for as long as these stay the same. */
  sealKey: Uint8Array;
  onCircuit(provider: string, state: "open" | "closed"): void;
};

export type RemoteModelSettings = {
  provider: string;
  id: string;
  contextTokens?: number | undefined;
  maxOutputTokens?: number | undefined;
  profile?: ProfileName | undefined;
};

/** The one door: nothing else connects to a provider, and it takes only what the guards have cleared. */
export type Egress = {
  model(settings: RemoteModelSettings): GuardedModel;
  analyzer(provider: string): Analyzer;
  health(): ProviderHealth[];
  paused(provider: string): boolean;
  /** Ends the calls that are still running. */
  close(): Promise<void>;
};

type Opened = { config: ProviderConfig; provider: Provider; circuit: Circuit; adapter: Adapter | undefined };

const adapters = { openai: openAiAdapter, anthropic: anthropicAdapter, presidio: undefined };

/** Reads the keys of these providers and no others. Connects to nothing until a call is made. */
export async function openEgress(providers: ProviderConfig[], options: EgressOptions): Promise<Egress> {
  assert.equal(options.sealKey.length, 32);
  const sealKey = createSecretKey(options.sealKey);
  const opened = new Map<string, Opened>();
  for (const config of providers) opened.set(config.name, await open(config, options));

  return {
    model({ provider: name, id, contextTokens, maxOutputTokens, profile: given }): GuardedModel {
      const found = opened.get(name);
      if (!found?.adapter) throw new UsageError(`There is no provider of models named ${name}.`);
      const profile = given ?? (found.config.selfHosted ? detectProfile({ name: id }) : undefined);
      return remoteModel({
        provider: found.provider,
        adapter: found.adapter,
        id,
        contextTokens,
        maxOutputTokens,
        profile: profile && profiles[profile],
        sealFor: (principal) => sealFor(sealKey, name, principal),
      });
    },
    analyzer(name): Analyzer {
      const found = opened.get(name);
      if (found?.config.kind !== "presidio") throw new UsageError(`There is no presidio provider named ${name}.`);
      return presidioAnalyzer(found.provider, pathUnder(found.config.url, "analyze"));
    },
    paused: (provider) => opened.get(provider)?.circuit.paused ?? false,
    health: () => [...opened].map(([name, { circuit }]) => ({ name, ...circuit.health })),
    async close(): Promise<void> {
      await Promise.all([...opened.values()].map(({ provider }) => provider.close()));
    },
  };
}

export function addressingOf(
  config: ProviderConfig,
  env: Env,
): { key: string | undefined; adapter: Adapter | undefined; headers: Record<string, string> } {
  const key = keyOf(config, env);
  const adapter = adapters[config.kind]?.(config, key);
  const own = adapter?.headers ?? (key ? { authorization: `Bearer ${key}` } : {});
  return { key, adapter, headers: { "content-type": "application/json", "user-agent": "cloister", ...own } };
}

async function open(config: ProviderConfig, options: EgressOptions): Promise<Opened> {
  const { key, adapter, headers } = addressingOf(config, options.env);
  const circuit = new Circuit(config.circuit, (state) => options.onCircuit(config.name, state));
  const provider = new Provider({
    config,
    key,
    headers,
    connections: await connectionsTo(config, options.env),
    circuit,
  });
  return { config, provider, circuit, adapter };
}
