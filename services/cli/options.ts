import { type Command, Option } from "commander";

export function configOption(): Option {
  return new Option("--config <file>", "the cell's cell.yaml (default: the cell that `up` made)").env(
    "CLOISTER_CONFIG",
  );
}

export function onCell(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).addOption(configOption());
}

export const json = ["--json", "print JSON"] as const;
