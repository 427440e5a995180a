import type { Command } from "commander";
import { json, onCell } from "../options.ts";

export function addBackup(program: Command): void {
  onCell(program, "backup", "Write the cell's store and keys to one file, while it serves")
    .argument("<file>", "a new file, or - for standard output")
    .option("--no-keys", "leave the cell's private keys out")
    .option(...json)
    .action(async (file, options) => (await import("./backup.ts")).backup(file, options));
  onCell(program, "restore", "Put a backup in the place of a stopped cell's store, as a new epoch of its log")
    .argument("<file>", "a backup, or - for standard input")
    .option("--check", "only read and check it; the cell may be serving")
    .option("--other-log", "replace a log that only has the same cell id, such as a new install's")
    .option("--new-keys <folder>", "write the keys here, where the cell's own folder is read-only")
    .option("--yes", "do not ask before replacing a store")
    .option(...json)
    .action(async (file, options) => (await import("./restore.ts")).restoreFrom(file, options));
}
