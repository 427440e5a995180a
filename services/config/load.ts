import { dirname, resolve } from "node:path";
import { type PolicyDocument, policySchema } from "../../cells/policy/schema.ts";
import { type CellConfig, cellSchema } from "./cell-schema.ts";
import { readTextFile } from "./text-file.ts";
import { UsageError } from "./usage-error.ts";
import { maxYamlMb, parseYaml } from "./yaml-file.ts";

export async function loadConfig(file: string): Promise<CellConfig> {
  return parseConfig(file, await readTextFile(file, maxYamlMb));
}

/** Every path in the result is absolute. */
export function parseConfig(file: string, text: string): CellConfig {
  const config = parseYaml(file, text, cellSchema);
  const absolute = (path: string): string => resolve(dirname(file), path);
  const { tls } = config.http;
  config.cell.dataDir = absolute(config.cell.dataDir);
  config.policy = absolute(config.policy);
  config.trust.modelKeys = config.trust.modelKeys.map(absolute);
  if (tls) config.http.tls = { cert: absolute(tls.cert), key: absolute(tls.key) };
  return config;
}

export async function loadPolicy(config: CellConfig): Promise<PolicyDocument> {
  return parsePolicy(config, await readTextFile(config.policy, maxYamlMb));
}

/** A policy is valid for a cell only if it declares every label that cell.yaml uses. */
export function parsePolicy(config: CellConfig, text: string): PolicyDocument {
  const policy = parseYaml(config.policy, text, policySchema);
  const { clearance } = config.cell;
  if (clearance !== undefined && !policy.labels.includes(clearance)) {
    const known = policy.labels.join(", ");
    throw new UsageError(
      `cell.clearance is "${clearance}", which is not one of the labels of ${config.policy} (${known})`,
    );
  }
  return policy;
}
