import { moveStore } from "../../store/move.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, printJson, say } from "../output.ts";
import { copyProgress } from "./progress.ts";

export async function migrate(options: CellOption & { json?: true }): Promise<void> {
  const moved = await moveStore(await configOf(options), copyProgress());
  if (options.json) return printJson(moved);
  if (moved.alreadyDone) return print(`The store is in PostgreSQL already. Receipt: ${moved.receipt}`);
  if (moved.crashedTurns > 0) say(`Turns that a crash had cut off, and that now have receipts: ${moved.crashedTurns}`);
  print(`Moved the store to PostgreSQL. The log's root is ${moved.root}. Receipt: ${moved.receipt}`);
}
