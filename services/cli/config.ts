import { stringify } from "yaml";
import { loadListener } from "../admin/listener.ts";
import { toolRemarks } from "../config/agreement.ts";
import type { CellConfig } from "../config/cell-schema.ts";
import { loadPolicy } from "../config/load.ts";
import { loadTls } from "../gateway/gateway.ts";
import { trustedModelKeys } from "../keys/signing-keys.ts";
import { type CellOption, configOf } from "./home.ts";
import { print, printJson, say } from "./output.ts";

type Options = CellOption & { json?: true };

/** Reads only, so it can run where the data folder is not. Returns what is valid, but may not be meant. */
export async function validate(config: CellConfig): Promise<string[]> {
  const workspaces = config.fabric ? [] : (await loadPolicy(config)).workspaces;
  await Promise.all([loadTls(config.http), config.admin && loadListener(config.admin), trustedModelKeys(config)]);
  const off = workspaces
    .filter(({ tier }) => tier === "off")
    .map(({ id }) => `The workspace ${id} is off, and answers nothing.`);
  const remarks = config.cell.tier === "off" ? ["The cell is off, and answers nothing."] : off;
  return [...remarks, ...toolRemarks(config, workspaces)];
}

export async function check(options: Options): Promise<void> {
  const config = await configOf(options);
  const remarks = await validate(config);
  if (config.fabric) remarks.push("Its policy comes from the fabric, and was not checked.");
  if (options.json) return printJson({ valid: true, remarks });
  for (const remark of remarks) say(remark);
  print(`The configuration of ${config.cell.id} is valid.`);
}

/** Secrets are only ever named in these files, so there is none to leave out. */
export async function show(options: Options): Promise<void> {
  const config = await configOf(options);
  const effective = config.fabric ? config : { ...config, policyDocument: await loadPolicy(config) };
  if (options.json) printJson(effective);
  else print(stringify(effective, { aliasDuplicateObjects: false }).trimEnd());
}
