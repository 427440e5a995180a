import { type Command, Option } from "commander";
import { asMember } from "../options.ts";

const bundle = ["--bundle <file>", "save the run's verification bundle"] as const;

export function addCouncils(council: Command): void {
  const runs = (): Promise<typeof import("./runs.ts")> => import("./runs.ts");
  const definitions = (): Promise<typeof import("./definitions.ts")> => import("./definitions.ts");
  asMember(council, "run", "Put a task to a council, and print its result")
    .argument("<council>", "a workflow's name, or a YAML file")
    .argument("[task...]", "default: standard input")
    .option("--file <paths...>", "text files to show every member")
    .option("--label <label>", "raise the run's label")
    .addOption(new Option("--preflight", "only say who would take part").conflicts(["detach", "bundle"]))
    .addOption(new Option("--detach", "print its id, and leave it to the serving cell").conflicts("bundle"))
    .option(...bundle)
    .action(async (name, words, options) => (await runs()).run(name, words.join(" "), options));
  asMember(council, "list", "List your runs, the unfinished first")
    .option("--limit <count>", "how many", "50")
    .action(async (options) => (await runs()).list(options));
  asMember(council, "show", "Print a run's calls and its result")
    .argument("<id>")
    .option("--follow", "stay until it ends, and answer its checkpoints")
    .option(...bundle)
    .action(async (id, options) => (await runs()).show(id, options));
  asMember(council, "cancel", "Stop every member of a run")
    .argument("<id>")
    .action(async (id, options) => (await runs()).cancel(id, options));
  asMember(council, "define", "Check a team or workflow, and store it as its next version")
    .argument("<file>", "YAML; - is standard input")
    .option("--name <name>", "default: the file's name")
    .action(async (file, options) => (await definitions()).define(file, options));
  asMember(council, "definitions", "List the teams and workflows, or print one to start from")
    .argument("[name]")
    .action(async (name, options) => (await definitions()).definitions(name, options));
  asMember(council, "play", "Play Vespers: rob an abbey whose monks are a council")
    .option("--seed <number>", "the same seed lays out the same abbey")
    .option("--model <name>", "who plays the monks", "auto")
    .option("--log <file>", "write the game's log")
    .addOption(new Option("--replay <file>", "check and show a log, with no cell").conflicts(["seed", "log"]))
    .action(async (options) => (await import("./play.ts")).play(options));
}
