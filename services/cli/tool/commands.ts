import type { Command } from "commander";
import { json, onCell } from "../options.ts";

export const listing = "Ask the tool servers for their tools, and show what has changed";
export const accepting = "Accept a tool's present definition";

export function addTools(tool: Command): void {
  asList(onCell(tool, "list", listing))
    .option(...json)
    .action(async (server, options) => (await import("./tool.ts")).list(server, options));
  asAccept(onCell(tool, "accept", accepting))
    .option(...json)
    .action(async (name, options) => (await import("./tool.ts")).accept(name, options));
}

export function asList(command: Command): Command {
  return command.argument("[server]", "only this one");
}

export function asAccept(command: Command): Command {
  return command
    .argument("<name>", "SERVER.TOOL")
    .option("--digest <digest>", "do not ask, and accept only this definition; its first 16 characters will do")
    .option("--yes", "do not ask, and accept the definition that is printed");
}
