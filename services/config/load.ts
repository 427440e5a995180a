import { dirname, resolve } from "node:path";
import { type PolicyDocument, policySchema } from "../../cells/policy/schema.ts";
import { disagreements } from "./agreement.ts";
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
  for (const provider of config.providers) provider.caFile &&= absolute(provider.caFile);
  if (tls) config.http.tls = { cert: absolute(tls.cert), key: absolute(tls.key) };
  return config;
}

export async function loadPolicy(config: CellConfig): Promise<PolicyDocument> {
  return parsePolicy(config, await readTextFile(config.policy, maxYamlMb));
}

export function parsePolicy(config: CellConfig, text: string): PolicyDocument {
  const policy = parseYaml(config.policy, text, policySchema);
  const problems = disagreements(config, policy).slice(0, 20);
  if (problems.length > 0) throw new UsageError(problems.map((problem) => `${config.policy}: ${problem}`).join("\n"));
  return policy;
}
