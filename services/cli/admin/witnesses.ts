import { print, say } from "../output.ts";
import { type Target, withAdmin } from "./connect.ts";
import { printMessage, printTable, timeOf } from "./print.ts";

export async function list(options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("listWitnessed", { cell: options.cell ?? "" }));
  if (options.json) printMessage(answer);
  else {
    printTable(answer.logs, {
      LOG: ({ log }) => log,
      STATE: ({ state }) => state,
      SIZE: ({ size }) => size,
      SINCE: ({ sinceMs }) => (sinceMs ? timeOf(sinceMs) : ""),
    });
  }
  if (answer.logs.every(({ conflictingCheckpoint }) => !conflictingCheckpoint)) return;
  say(`${answer.cell} has raised an alarm. --json prints both signed checkpoints.`);
  process.exitCode = 1;
}

export async function reset(log: string, options: Target): Promise<void> {
  const answer = await withAdmin(options, (admin) => admin.call("resetWitness", { cell: options.cell ?? "", log }));
  if (options.json) printMessage(answer);
  else print(`${answer.cell} will cosign the ${answer.breach} log of ${log} again, from its next checkpoint.`);
}
