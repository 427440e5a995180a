import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import type { CatalogEntry } from "../cells/turn/ports.ts";
import type { Composition } from "./compose.ts";
import { consolePage } from "./console/files.ts";

/** `detail` says what serves it, or why it is off. */
export type Capability = { name: string; on: boolean; detail: string };

/** Asks the parts that were built, and not cell.yaml, so that a setting which took no effect shows as off. */
export async function capabilitiesOf({ config, get }: Pick<Composition, "config" | "get">): Promise<Capability[]> {
  const [cell, fabric, presence] = [await get("cell"), await get("fabric"), await get("presence")];
  const engine = hasEngine();
  const usable = ({ model, digest }: CatalogEntry): boolean => model !== undefined && (engine || digest === null);
  const models = (wanted: (entry: CatalogEntry) => boolean): string[] =>
    [...cell.catalog].flatMap(([name, entry]) => (usable(entry) && wanted(entry) ? name : []));
  // A cell of a fabric may not have been given one yet.
  const policy = fabric && !fabric.charter.held.policy ? undefined : cell.policy();
  const open = [...(policy?.workspaces.values() ?? [])].filter(({ tier }) => tier !== "off");
  const belowFull = cell.tier !== "full" && "the cell's tier is not full";
  const noRelay =
    belowFull ||
    (policy?.relayUpTo === null && "the policy has no relayUpTo") ||
    (!open.some(({ tier }) => tier === "full") && "no workspace's tier is full");

  const capability = (
    name: string,
    serving: (string | false | undefined)[],
    otherwise = "not configured",
  ): Capability => {
    const named = serving.filter(Boolean);
    return { name, on: named.length > 0, detail: named.join(", ") || otherwise };
  };
  return [
    capability(
      "turns",
      [
        cell.tier !== "off" &&
          open.length > 0 &&
          `${cell.tier}, in ${open.length} of ${policy?.workspaces.size} workspaces`,
      ],
      cell.tier === "off" ? "the cell's tier is off" : "no workspace has a tier",
    ),
    capability(
      "localModels",
      models(({ digest }) => digest !== null),
      engine ? undefined : "node-llama-cpp is not installed",
    ),
    capability(
      "selfHostedModels",
      models(({ digest, listing }) => digest === null && listing.route === "local"),
    ),
    capability("vendorModels", noRelay ? [] : models(({ listing }) => listing.route === "relay"), noRelay || undefined),
    capability(
      "embeddings",
      models(({ listing }) => listing.purpose === "embedding" && !(noRelay && listing.route === "relay")),
    ),
    capability("cascade", engine ? (cell.cascade ?? []).map(({ model }) => model) : []),
    capability("analyzers", [...cell.guards.analyzers.keys()]),
    capability("toolServers", (await get("toolServers")).reachable),
    capability("fabric", [fabric?.state]),
    capability("witnessing", [(await get("witnessing")) && "other cells' logs"]),
    capability("device", [cell.device && "enrolled"]),
    capability("replicas", [config.store && "PostgreSQL and Redis"], "the store is SQLite"),
    capability("tls", [presence.listeners.http.startsWith("https:") && presence.listeners.http]),
    capability("admin", [presence.listeners.admin]),
    capability("oidc", [(await get("credentials")).hasProvider && "tokens", config.oidc?.clientId && "sign-in"]),
    capability("console", [existsSync(consolePage) && "built"], "it is not built"),
    capability("telemetry", [(await get("instruments")) && "exported"], "no OTEL_ variable names an exporter"),
  ];
}

function hasEngine(): boolean {
  const folders = createRequire(import.meta.url).resolve.paths("node-llama-cpp") ?? [];
  return folders.some((folder) => existsSync(`${folder}/node-llama-cpp/package.json`));
}
