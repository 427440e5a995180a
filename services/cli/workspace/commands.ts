import type { Command } from "commander";
import { json, onCell } from "../options.ts";

export function addWorkspace(workspace: Command): void {
  onCell(workspace, "move", "On a workspace's new home: take its content over, and delete it from the old home")
    .argument("<workspace>")
    .option("--from <cell>", "take this cell's copy, even if it may not be the latest")
    .option("--empty", "the cell that had it is lost for good: start without its content")
    .option("--yes", "do not ask first")
    .option(...json)
    .action(async (id, options) => (await import("./move.ts")).move(id, options));
  onCell(workspace, "drop", "On a cell that is no longer a workspace's home: delete the copy that was left there")
    .argument("<workspace>")
    .option("--yes", "do not ask first")
    .option(...json)
    .action(async (id, options) => (await import("./move.ts")).drop(id, options));
}
