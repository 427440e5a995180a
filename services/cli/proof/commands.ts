import { type Command, Option } from "commander";
import { json, onCell } from "../options.ts";

export function addProof(program: Command): void {
  onCell(program, "receipt", "Print a receipt's verification bundle")
    .argument("<id>")
    .action(async (id, options) => (await import("./receipt.ts")).receipt(id, options));
  onCell(program, "checkpoint", "Print the log's signed checkpoint, to be kept elsewhere")
    .option("--of <cell>", "the one that this cell holds of another, as its witness")
    .addOption(new Option("--witnessed", "all that it holds of others, with alarms, as JSON Lines").conflicts("of"))
    .action(async (options) => (await import("./checkpoint.ts")).checkpoint(options));
  onCell(program, "trust", "Print the cell's public keys").action(async (options) =>
    (await import("./receipt.ts")).trust(options),
  );
  program
    .command("verify")
    .description("Check a bundle or a journal offline, and say what it proves")
    .argument("<bundle>", "a file, or - for standard input")
    .requiredOption("--trust <file>", "what GET /v1/trust returned, or the root's trust.json")
    .option("--input <file>", "check that this was the request's body")
    .option("--output <file>", "check that this was the answer")
    .option("--head <file>", "hold a journal to what `device heads ID` printed")
    .option("--witnesses <count>", "require so many other cells' cosignatures")
    .option(...json)
    .action(async (bundle, options) => (await import("./verify.ts")).verify(bundle, options));
}
