import type { Command } from "commander";
import { json, onCell } from "./options.ts";

export function addWorkspace(workspace: Command): void {
  onCell(workspace, "move", "On a workspace's new home: take its content over, and delete it from the old home")
    .argument("<workspace>")
    .option("--from <cell>", "which cell to take it from, where two have a copy")
    .option("--empty", "the cell that had it is lost for good: start without its content")
    .option("--yes", "do not ask first")
    .option(...json)
    .action(async (id, options) => (await import("./workspace.ts")).move(id, options));
}
