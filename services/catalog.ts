import type { KeyObject } from "node:crypto";
import { join } from "node:path";
import type { Offer } from "../cells/fabric/member.ts";
import type { Guards } from "../cells/guard/findings.ts";
import { attachmentKinds } from "../cells/turn/message.ts";
import type { CatalogEntry, Cell } from "../cells/turn/ports.ts";
import type { ModelListing, Site } from "../cells/turn/site.ts";
import type { CellConfig } from "./config/cell-schema.ts";
import { dataFolderOf } from "./config/data-folder.ts";
import { onLoopback, type ProviderConfig } from "./config/provider-schema.ts";
import { UsageError } from "./config/usage-error.ts";
import type { Egress } from "./egress/egress.ts";
import type { LocalModels } from "./inference/local-models.ts";
import type { LocalModelSettings } from "./inference/settings.ts";
import { openBundle } from "./models/bundle.ts";

/** Checks the signature of each configured bundle. Their weights are hashed when they load. */
export function localModelSettings(config: CellConfig, trusted: KeyObject[]): Promise<LocalModelSettings[]> {
  const open = async ({
    name,
    bundle = "",
    device = "auto",
    contextTokens,
    sequences,
    profile,
  }: CellConfig["models"][number]): Promise<LocalModelSettings> => {
    const opened = await openBundle(join(dataFolderOf(config).models, bundle), trusted).catch((error: Error) => {
      throw new UsageError(
        `The model ${name} cannot be used. ${error.message}\nGet it with: cloister model pull REF --name ${bundle}`,
      );
    });
    return { name, bundle: opened, device, contextTokens, sequences, profile };
  };
  return Promise.all(config.models.filter(({ bundle }) => bundle !== undefined).map(open));
}

/** Below the `full` tier, no adapter is built for a vendor and its key is not read. */
export function reachableProviders({ cell, providers }: CellConfig): ProviderConfig[] {
  return providers.filter(({ selfHosted }) => selfHosted || cell.tier === "full");
}

/** Every configured model as a route sees it, in the configured order. */
export function listingsOf(config: CellConfig, local: LocalModelSettings[]): Map<string, { listing: ModelListing }> {
  const listings = config.models.map(
    ({ name, provider: providerName, id = name, purpose, accepts = [] }): ModelListing => {
      const provider = config.providers.find((each) => each.name === providerName);
      const known = purpose ?? local.find((each) => each.name === name)?.bundle.purpose;
      return {
        name,
        purpose: known ?? (/embed|minilm|(^|[/_-])(bge|e5|gte)\b/i.test(`${name}/${id}`) ? "embedding" : "chat"),
        purposeKnown: known !== undefined,
        accepts: attachmentKinds.filter((kind) => accepts.includes(kind)),
        route: provider && !provider.selfHosted ? "relay" : "local",
        ...placeOf(config, provider),
      };
    },
  );
  return new Map(listings.map((listing) => [listing.name, { listing }]));
}

export function catalogOf(
  config: CellConfig,
  settings: LocalModelSettings[],
  local: LocalModels,
  egress: Egress | undefined,
): Map<string, CatalogEntry> {
  const listings = listingsOf(config, settings);
  const reachable = reachableProviders(config);
  const entries = config.models.map(
    ({ name, provider, id = name, price, contextTokens, maxOutputTokens, profile }): CatalogEntry => {
      const shared = { ...(listings.get(name) as { listing: ModelListing }), price, maxOutputTokens };
      if (provider === undefined) {
        const digest = settings.find((each) => each.name === name)?.bundle.digest ?? null;
        return {
          ...shared,
          runtime: "llama.cpp",
          digest,
          model: local.model(name),
          contextTokens: () => local.status().find((each) => each.name === name)?.contextTokens ?? contextTokens,
        };
      }
      const model = reachable.some((each) => each.name === provider)
        ? egress?.model({ provider, id, contextTokens, maxOutputTokens, profile })
        : undefined;
      return {
        ...shared,
        runtime: provider,
        digest: null,
        model,
        failing: () => egress?.paused(provider) ?? false,
        contextTokens: () => contextTokens,
      };
    },
  );
  return new Map(entries.map((entry) => [entry.listing.name, entry]));
}

/** What a bundle is for is known only once it has been opened. */
export function cascadeOf({ cascade }: CellConfig, catalog: Site["catalog"]): Site["cascade"] {
  const unfit = cascade.find(({ model }) => catalog.get(model)?.listing.purpose !== "chat");
  if (unfit) throw new UsageError(`The cascade has ${unfit.model}, which is not a chat model.`);
  return cascade;
}

export function analyzersOf(config: CellConfig, egress: Egress | undefined): Guards["analyzers"] {
  const analyzers = config.providers.filter(({ kind }) => kind === "presidio");
  return new Map(
    egress &&
      analyzers.map((provider) => [
        provider.name,
        { ...placeOf(config, provider), analyze: egress.analyzer(provider.name) },
      ]),
  );
}

/** A bundle, and a self-hosted provider on loopback, stand where the cell does. */
function placeOf(
  { cell }: CellConfig,
  provider: ProviderConfig | undefined,
): Pick<ModelListing, "region" | "clearance"> {
  const home = !provider || (provider.selfHosted && onLoopback(provider.url)) ? cell : undefined;
  return {
    region: provider?.region ?? home?.region ?? null,
    clearance: provider?.clearance ?? home?.clearance ?? null,
  };
}

/** The catalog as other cells are told it. */
export function offersOf({ catalog }: Pick<Cell, "catalog">, local: LocalModels): Map<string, Offer> {
  const cold = new Set(local.status().flatMap(({ name, state }) => (state === "loaded" ? [] : name)));
  return new Map(
    [...catalog].map(([name, { listing, digest }]) => [name, { listing, digest, loaded: !cold.has(name) }]),
  );
}
