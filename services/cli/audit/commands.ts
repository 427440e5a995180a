import { type Command, Option } from "commander";
import { json, onCell } from "../options.ts";

export function addAudit(audit: Command): void {
  const filtered = (name: string, description: string): Command =>
    onCell(audit, name, description)
      .option("--from <time>", "the first UTC day as YYYY-MM-DD, or a time")
      .option("--to <time>", "the last UTC day, or the time before which")
      .option("--workspace <id>", "only this workspace")
      .option("--user <user>", "only this user")
      .option("--model <name>", "only this model")
      .option("--outcome <outcome>", "only this outcome of a turn, or this action");
  const examining = (name: string, description: string): Command =>
    filtered(name, description)
      .argument("[export]", "an export, or - for standard input (default: the cell's own log)")
      .option("--trust <file>", "what `cloister trust` printed, or the root's trust.json")
      .option(
        "--checkpoint <file>",
        "one kept elsewhere, which the log must extend; repeatable",
        (file, files: string[] = []) => [...files, file],
      );
  const output = ["--output <file>", "write here (default: standard output)"] as const;

  filtered("list", "List turns and actions, the newest first")
    .option("--limit <count>", "how many, up to 10000", "50")
    .option("--before <position>", "only earlier leaves")
    .option("--after <position>", "only later leaves, the oldest first")
    .option(...json)
    .action(async (options) => (await import("./list.ts")).list(options));
  filtered("export", "Write the log as JSON Lines that can be verified offline")
    .addOption(new Option("--format <format>", "html is `audit report`").choices(["jsonl", "html"]).default("jsonl"))
    .addOption(new Option("--after <position>", "start after this leaf").conflicts("cursor"))
    .option("--cursor <file>", "keep the place here, and go on from it")
    .option("--follow", "wait for new leaves")
    .option(...output)
    .action(async (options) => (await import("./export.ts")).exportLog(options));
  examining("verify", "Rebuild the tree and replay every decision; filters narrow only the counts")
    .option(...json)
    .action(async (file, options) => (await import("./verify.ts")).verify(file, options));
  examining("report", "Verify, and write one HTML page about a period")
    .option(...output)
    .action(async (file, options) => (await import("./verify.ts")).report(file, options));
}
