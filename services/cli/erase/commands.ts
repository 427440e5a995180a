import type { Command } from "commander";
import { json, onCell } from "../options.ts";

export function addErase(program: Command): void {
  onCell(program, "erase", "Remove a person's content and name from this cell, for good")
    .requiredOption("--user <user>", "whom; they need not be in the policy")
    .option("--workspace <id>", "only here (default: everywhere)")
    .option("--yes", "do not ask first")
    .option(...json)
    .action(async (options) => (await import("./erase.ts")).erase(options));
}
