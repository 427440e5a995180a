import { type Command, Option } from "commander";
import { attachmentKinds } from "../../cells/turn/message.ts";

function configOption(): Option {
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

/** The turn that `why` and `admin why` are asked about. */
export function asWhy(command: Command): Command {
  return command
    .requiredOption("--user <user>", "who asks")
    .requiredOption("--workspace <id>", "where")
    .option("--model <name>", "a configured name", "auto")
    .option("--label <label>", "the turn's label, if above the workspace's")
    .addOption(new Option("--attach <kinds...>", "what the turn holds beside text").choices(attachmentKinds))
    .option("--embedding", "the turn embeds text")
    .option("--no-degrade", "as with x-cloister-degrade: never");
}

export const json = ["--json", "print JSON"] as const;
