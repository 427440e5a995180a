import type { KeyObject } from "node:crypto";
import { join } from "node:path";
import type { CatalogEntry } from "../cells/turn/ports.ts";
import type { CellConfig } from "./config/cell-schema.ts";
import { dataFolderOf } from "./config/data-folder.ts";
import { UsageError } from "./config/usage-error.ts";
import type { LocalModels } from "./inference/local-models.ts";
import type { LocalModelSettings } from "./inference/settings.ts";
import { openBundle } from "./models/bundle.ts";

/** Checks the signature of each configured bundle. Their weights are hashed when they load. */
export function localModelSettings(config: CellConfig, trusted: KeyObject[]): Promise<LocalModelSettings[]> {
  return Promise.all(
    config.models.map(async ({ name, bundle, device = "auto", contextTokens, sequences, profile }) => {
      const opened = await openBundle(join(dataFolderOf(config).models, bundle), trusted).catch((error: Error) => {
        throw new UsageError(
          `The model ${name} cannot be used. ${error.message}\nGet it with: cloister model pull REF --name ${bundle}`,
        );
      });
      return { name, bundle: opened, device, contextTokens, sequences, profile };
    }),
  );
}

/** The models that a turn can be routed to, in the configured order. */
export function catalogOf(settings: LocalModelSettings[], local: LocalModels): Map<string, CatalogEntry> {
  return new Map(
    settings.map(({ name, bundle: { purpose, digest } }) => [
      name,
      { facts: { name, purpose, accepts: [] }, runtime: "llama.cpp", digest, model: local.model(name) },
    ]),
  );
}
