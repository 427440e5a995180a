import { basename, dirname, resolve } from "node:path";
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
  const config: CellConfig = parseYaml(file, text, cellSchema);
  const absolute = (path: string): string => resolve(dirname(file), path);
  config.cell.dataDir = absolute(config.cell.dataDir);
  if (!config.fabric) config.policy = absolute(config.policy ?? "./policy.yaml");
  if (config.fabric?.credsFile) config.fabric.credsFile = absolute(config.fabric.credsFile);
  config.trust.modelKeys = config.trust.modelKeys.map(absolute);
  if (config.oidc) config.oidc.caFile &&= absolute(config.oidc.caFile);
  for (const provider of config.providers) provider.caFile &&= absolute(provider.caFile);
  for (const server of config.toolServers) {
    server.caFile &&= absolute(server.caFile);
    if (server.command === undefined) continue;
    server.cwd = absolute(server.cwd ?? ".");
    // A bare name is looked up in PATH.
    if (basename(server.command) !== server.command) server.command = absolute(server.command);
  }
  if (config.device) config.file = resolve(file);
  for (const folder of config.device?.folders ?? []) folder.path = absolute(folder.path);
  for (const command of config.device?.commands ?? []) command.program = absolute(command.program);
  for (const files of [config.http.tls, config.admin?.tls, config.fabric?.tls]) {
    for (const [key, path] of Object.entries(files ?? {}))
      Object.assign(files as object, { [key]: absolute(path as string) });
  }
  return config;
}

/** Only for a lone cell, which always has the file's path. */
export async function loadPolicy(config: CellConfig): Promise<PolicyDocument> {
  return parsePolicy(config, await readTextFile(config.policy as string, maxYamlMb));
}

export function parsePolicy(config: CellConfig, text: string, file = config.policy ?? "policy"): PolicyDocument {
  const policy = parseYaml(file, text, policySchema);
  const problems = disagreements(config, policy).slice(0, 20);
  if (problems.length > 0) throw new UsageError(problems.map((problem) => `${file}: ${problem}`).join("\n"));
  return policy;
}
