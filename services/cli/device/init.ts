import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { stringify } from "yaml";
import { parseConfig, parsePolicy } from "../../config/load.ts";
import { UsageError } from "../../config/usage-error.ts";
import { createWhole } from "../../config/whole-file.ts";
import { request } from "../fabric/enrolment.ts";
import { homeFolder, rememberCell } from "../home.ts";
import { say } from "../output.ts";

type Options = Record<"id" | "user" | "clearance", string> &
  Partial<Record<"dir" | "region" | "fabric" | "tier", string> & Record<"model" | "read" | "write", string[]>>;

export async function init(options: Options): Promise<void> {
  const folder = resolve(options.dir ?? homeFolder());
  const [file, policyFile] = [join(folder, "cell.yaml"), join(folder, "policy.yaml")];
  if (existsSync(file) || existsSync(policyFile))
    throw new UsageError(
      `${folder} already holds a cell. Choose another --dir, or print its request with \`cloister device request\`.`,
    );
  const [cell, policy] = [cellOf(options), policyOf(options)];
  parsePolicy(parseConfig(file, cell), policy);
  await createWhole(policyFile, policy);
  await createWhole(file, cell);
  say(
    (await rememberCell(file))
      ? `Wrote ${file}. Commands now act on this device.`
      : `Wrote ${file}. Name it with --config.`,
  );
  await request({ config: file });
}

function cellOf({ id, user, region, clearance, fabric, tier, model = [], read = [], write = [] }: Options): string {
  const folders = [...new Set([...read, ...write])].map((dir) => {
    const path = resolve(dir);
    if (!existsSync(path)) throw new UsageError(`There is no folder ${dir}.`);
    return { name: basename(path), path, label: clearance, writable: write.includes(dir) };
  });
  return stringify({
    cell: { id, tier: tier ?? (fabric ? "full" : "sovereign"), region, clearance, dataDir: "./data" },
    device: { user, fabric, folders },
    models: model.map((name) => ({ name, bundle: name })),
  });
}

function policyOf({ user, clearance }: Options): string {
  const [usual, label] = [["public", "internal", "confidential", "secret"], clearance.toLowerCase()];
  const workspace = {
    id: "default",
    tier: "sovereign",
    members: [{ user, role: "owner", clearance }],
    tools: [{ name: "device.*", ask: "always" }],
  };
  const labels = usual.includes(label) ? usual : [label];
  return `# It rules this device until it is enrolled. Then the root's policy does.\n${stringify({ labels, workspaces: [workspace] })}`;
}
