import { type Command, Option } from "commander";

export function configOption(): Option {
  return new Option("--config <file>", "the cell's cell.yaml (default: the cell that `up` made)").env(
    "CLOISTER_CONFIG",
  );
}

/** A command that acts as one of a workspace's members. */
export function asMember(parent: Command, name: string, description: string): Command {
  return onCell(parent, name, description)
    .option("--user <user>", "as whom (default: the workspace's first owner)")
    .option("--workspace <id>", "where (default: the first that has the user)")
    .option("--url <url>", "call a remote cell, with the key in CLOISTER_KEY")
    .option(...json);
}

export function onCell(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).addOption(configOption());
}

export const json = ["--json", "print JSON"] as const;
