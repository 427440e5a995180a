import type { Command } from "commander";
import { json, onCell } from "../options.ts";

export function addStore(store: Command): void {
  onCell(store, "migrate", "Move a stopped cell from SQLite to the PostgreSQL that its cell.yaml names")
    .option(...json)
    .action(async (options) => (await import("./migrate.ts")).migrate(options));
}
