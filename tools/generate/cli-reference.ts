import type { Command } from "commander";
import { createProgram } from "../../services/cli/program.ts";

const intro = `# Command line

Generated from the commands by \`npm run generate\`.

Results go to standard output; progress and errors go to standard error. The exit status is 0 when done, 1 when refused
or failed, and 2 for wrong usage or configuration.

Commands that act on a cell take \`--config FILE\` (or \`CLOISTER_CONFIG\`), need no key, and work while it runs. Without
it they act on the cell that \`cloister up\` last started. \`CLOISTER_HOME\` moves \`~/.cloister\`.`;

export function cliReference(): string {
  return `${[intro, ...leaves(createProgram()).map(section)].join("\n\n")}\n`;
}

function leaves(command: Command): Command[] {
  return command.commands.length === 0 ? [command] : command.commands.flatMap(leaves);
}

function section(command: Command): string {
  const help = command.createHelp();
  const rows = [
    ...help.visibleArguments(command).map((argument) => [argument.name(), help.argumentDescription(argument)]),
    ...command.options
      .filter(({ long }) => long !== "--config")
      .map((option) => [option.flags, help.optionDescription(option)]),
  ].map(([term, meaning]) => `- \`${term}\`: ${meaning}`);
  const usage = help.commandUsage(command).replace(" [options]", "");
  return [`## \`${usage}\``, `${command.description()}.`, rows.join("\n")].filter(Boolean).join("\n\n");
}
