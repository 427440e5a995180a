import type { Command } from "commander";
import { json, onCell } from "../options.ts";

const yes = ["--yes", "do not ask before replacing a bundle"] as const;

export function addModels(model: Command): void {
  const commands = (): Promise<typeof import("./model.ts")> => import("./model.ts");
  const shelf = async (options: { config?: string }): ReturnType<typeof import("../cell.ts").shelfOf> =>
    (await import("../cell.ts")).shelfOf(options);
  onCell(model, "pull", "Download or copy a model, convert it if need be, and sign it with the cell's key")
    .argument("<ref>", "hf:owner/repo[:quant], a GGUF file, or a safetensors folder")
    .requiredOption("--name <name>", "the bundle's name")
    .option(...yes)
    .action(async (ref, options) => (await commands()).pull(ref, options, await shelf(options)));
  onCell(model, "import", "Copy in a bundle that a trusted key signed")
    .argument("<path>", "the bundle's folder")
    .requiredOption("--name <name>", "the bundle's name")
    .option(...yes)
    .action(async (path, options) => (await commands()).importBundle(path, options, await shelf(options)));
  onCell(model, "sign", "Sign a folder that holds a GGUF")
    .argument("<path>", "the folder")
    .option("--key <file>", "a PEM P-256 private key (default: the cell's)")
    .action(async (path, options) => (await commands()).sign(path, options, () => shelf(options)));
  onCell(model, "calibrate", "Fit the cascade's thresholds on examples, and print the setting")
    .requiredOption("--examples <file>", 'JSON Lines of {"prompt": TEXT, "answers": [TEXT, ...]}')
    .option("--precision <share>", "how many of the answers that stand should be right", "0.8")
    .option("--max-tokens <count>", "the longest answer", "256")
    .option("--user <user>", "who asks (default: the workspace's first owner)")
    .option("--workspace <id>", "where (default: the first that has the user)")
    .option(...json)
    .action(async (options) => (await import("./calibrate.ts")).calibrate(options));
  onCell(model, "list", "List the cell's bundles")
    .option(...json)
    .action(async (options) => (await commands()).list(options, await shelf(options)));
}
