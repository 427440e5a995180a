import { type Command, Option } from "commander";
import { adminRoles } from "../../store/keys.ts";
import { dimensions } from "../../store/usage-query.ts";
import { asWhy, json, onCell } from "../options.ts";
import { accepting, asAccept, asList, listing } from "../tool/commands.ts";

export function addAdmin(admin: Command): void {
  addCells(admin);
  addPolicy(admin.command("policy").description("Get, validate, compare and apply the policy"));
  addKeys(admin.command("key").description("Make, list and revoke API keys"));
  addModels(admin.command("model").description("List, load and unload models"));
  addTools(admin.command("tool").description("List the tool servers' tools, and accept a changed one"));
  addCouncils(admin.command("council").description("List and cancel council runs"));
  addUsage(admin);
  addReceipts(admin);
  addWitness(admin.command("witness").description("See and reset a cell's alarms about other cells' logs"));
}

function calling(parent: Command, name: string, description: string): Command {
  return onCell(parent, name, description)
    .option("--url <host:port>", "call this admin listener, with the key in CLOISTER_KEY")
    .option("--ca <file>", "the PEM authority of its certificate (default: the system's)")
    .option("--cert <file>", "a PEM client certificate, for mutual TLS")
    .option("--key <file>", "its PEM private key")
    .option(...json);
}

function aboutCell(parent: Command, name: string, description: string): Command {
  return calling(parent, name, description).option("--cell <id>", "another cell of the fabric");
}

function addCells(admin: Command): void {
  const work = (): Promise<typeof import("./cells.ts")> => import("./cells.ts");
  aboutCell(admin, "cells", "List the live processes of every cell")
    .option("--watch", "print the list again whenever it changes")
    .action(async (options) => (await work()).cells(options));
  aboutCell(admin, "capabilities", "Say what a cell has really switched on, and its version").action(async (options) =>
    (await work()).capabilities(options),
  );
  aboutCell(admin, "drain", "Take no more turns, until `resume` or a restart")
    .argument("[cell]", "the same as --cell")
    .option("--wait [seconds]", "wait for running turns to end (default: up to 600 seconds)")
    .action(async (cell, options) => (await work()).drain({ cell, ...options }));
  aboutCell(admin, "resume", "Take turns again")
    .argument("[cell]", "the same as --cell")
    .action(async (cell, options) => (await work()).resume({ cell, ...options }));
}

function addPolicy(policy: Command): void {
  const work = (): Promise<typeof import("./policy.ts")> => import("./policy.ts");
  const file = ["<file>", "YAML or a signed policy; - for standard input"] as const;
  aboutCell(policy, "get", "Print the policy in force").action(async (options) => (await work()).get(options));
  calling(policy, "validate", "Check a policy without applying it")
    .argument(...file)
    .action(async (path, options) => (await work()).validate(path, options));
  calling(policy, "diff", "Show what a policy would change")
    .argument(...file)
    .action(async (path, options) => (await work()).diff(path, options));
  calling(policy, "apply", "Put a policy in force")
    .argument("<file>", "YAML on a lone cell, a signed file in a fabric; - for standard input")
    .option("--if-digest <digest>", "only if the policy in force has this digest")
    .action(async (path, options) => (await work()).apply(path, options));
}

function addKeys(key: Command): void {
  const work = (): Promise<typeof import("./keys.ts")> => import("./keys.ts");
  calling(key, "create", "Print a new key for one user in one workspace, or for the admin API")
    .option("--user <user>", "a member of the workspace; with --role, any name")
    .option("--workspace <id>", "the workspace")
    .addOption(new Option("--role <role>", "make a key for the admin API").choices(adminRoles))
    .option("--agent <name>", "count its tokens under this agent")
    .option("--days <count>", "let it expire")
    .action(async (options) => (await work()).create(options));
  aboutCell(key, "list", "List keys by id").action(async (options) => (await work()).list(options));
  calling(key, "revoke", "Revoke a key for good")
    .argument("<key>", "the key, or its id")
    .action(async (keyOrId, options) => (await work()).revoke(keyOrId, options));
}

function addModels(model: Command): void {
  const work = (): Promise<typeof import("./models.ts")> => import("./models.ts");
  aboutCell(model, "list", "List the cell's models and their state").action(async (options) =>
    (await work()).list(options),
  );
  aboutCell(model, "load", "Load a local model on every replica")
    .argument("<name>")
    .action(async (name, options) => (await work()).load(name, options));
  aboutCell(model, "unload", "Free a local model's memory once its running calls have ended")
    .argument("<name>")
    .action(async (name, options) => (await work()).unload(name, options));
}

function addTools(tool: Command): void {
  const work = (): Promise<typeof import("./tools.ts")> => import("./tools.ts");
  asList(aboutCell(tool, "list", listing)).action(async (server, options) => (await work()).list(server, options));
  asAccept(aboutCell(tool, "accept", accepting)).action(async (name, options) => (await work()).accept(name, options));
}

function addCouncils(council: Command): void {
  const work = (): Promise<typeof import("./councils.ts")> => import("./councils.ts");
  aboutCell(council, "list", "List every member's runs, the latest first, with none of their words")
    .option("--workspace <id>", "only this workspace")
    .option("--unfinished", "only those that are queued, running or waiting")
    .option("--limit <count>", "how many, up to 1000 (default: 100)")
    .option("--offset <count>", "skip so many")
    .action(async (options) => (await work()).list(options));
  aboutCell(council, "cancel", "Stop every member of a run")
    .argument("<id>")
    .action(async (id, options) => (await work()).cancel(id, options));
}

function addUsage(admin: Command): void {
  aboutCell(admin, "providers", "Show each provider's circuit").action(async (options) =>
    (await import("./models.ts")).providers(options),
  );
  aboutCell(admin, "usage", "Print tokens and turns")
    .addOption(new Option("--all-cells", "sum every live cell").conflicts("cell"))
    .addOption(new Option("--by <dimension>", "what each row is").choices([...dimensions, "cell"]).default("workspace"))
    .option("--workspace <id>", "only this workspace")
    .option("--user <user>", "only this user")
    .option("--organization <id>", "only this organisation")
    .option("--key-id <id>", "only this API key")
    .option("--model <name>", "only this model")
    .option("--agent <name>", "only this agent")
    .option("--session <id>", "only this session")
    .option("--from <day>", "the first UTC day, as YYYY-MM-DD")
    .option("--to <day>", "the last UTC day")
    .action(async (options) => (await import("./usage.ts")).usage(options));
  asWhy(aboutCell(admin, "why", "Explain where and how a turn would run, without running it")).action(async (options) =>
    (await import("./why.ts")).why(options),
  );
}

function addReceipts(admin: Command): void {
  const work = (): Promise<typeof import("./receipts.ts")> => import("./receipts.ts");
  aboutCell(admin, "receipts", "List the log's receipts and actions, the newest first")
    .option("--workspace <id>", "only this workspace")
    .option("--user <user>", "only this user")
    .option("--model <name>", "only this model")
    .option("--kind <kind>", "a turn's outcome, such as refused, or an action, such as policy.apply")
    .option("--from <time>", "from this UTC day or ISO 8601 time")
    .option("--to <time>", "to the end of this UTC day, or until this time")
    .option("--after <position>", "the oldest first, after this position; -1 for the start")
    .option("--before <position>", "only before this position")
    .option("--limit <count>", "how many, up to 1000 (default: 100)")
    .addOption(new Option("--follow", "print each new one as it is logged").conflicts(["before", "limit"]))
    .action(async (options) => (await work()).receipts(options));
  calling(admin, "receipt", "Print the verification bundle of a receipt of any live cell")
    .argument("<id>")
    .action(async (id, options) => (await work()).receipt(id, options));
}

function addWitness(witness: Command): void {
  const work = (): Promise<typeof import("./witnesses.ts")> => import("./witnesses.ts");
  aboutCell(witness, "list", "List the logs that the cell witnesses, and fail if one has raised an alarm").action(
    async (options) => (await work()).list(options),
  );
  aboutCell(witness, "reset", "End an alarm, and accept that log as it now is")
    .argument("<log>", "the cell whose log raised it")
    .action(async (log, options) => (await work()).reset(log, options));
}
