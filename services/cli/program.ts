import { Command, Option } from "commander";
import { version } from "../config/version.ts";
import { adminRoles } from "../store/keys.ts";
import { dimensions } from "../store/usage-query.ts";
import { addAdmin } from "./admin/commands.ts";
import { addAudit } from "./audit/commands.ts";
import { addBackup } from "./backup/commands.ts";
import { addChanges } from "./change/commands.ts";
import { addAssistant } from "./chat/commands.ts";
import { addCouncils } from "./council/commands.ts";
import { addDevice } from "./device/commands.ts";
import { addDocs } from "./docs/commands.ts";
import { addErase } from "./erase/commands.ts";
import { addFabric } from "./fabric/commands.ts";
import { addKeys } from "./key/commands.ts";
import { addKnowledge } from "./knowledge/commands.ts";
import { addModels } from "./model/commands.ts";
import { asWhy, json, onCell } from "./options.ts";
import { addProof } from "./proof/commands.ts";
import { addStore } from "./store/commands.ts";
import { addTools } from "./tool/commands.ts";
import { defaultModels } from "./up/defaults.ts";
import { addWorkspace } from "./workspace/commands.ts";

/** Declares the commands. Each loads its code only when it runs, so that `--help` is quick. */
export function createProgram(): Command {
  const program = new Command("cloister")
    .description("A governed AI fabric: local models, one door to vendors, and a signed receipt for every turn.")
    .version(version)
    .showSuggestionAfterError()
    .exitOverride();
  addRunning(program);
  addConfig(program.command("config").description("Check or print a cell's configuration"));
  addKeys(program.command("key").description("Make, list and revoke API keys, and rotate the log's key"));
  addModels(program.command("model").description("Get, sign and list model bundles"));
  addDocs(program.command("docs").description("Add, list and remove a workspace's documents"));
  addKnowledge(program.command("knowledge").description("Add, review and retire a workspace's curated knowledge"));
  addCouncils(program.command("council").description("Put several models to one task, and define their workflows"));
  addChanges(program.command("change").description("Propose, review and export changes to files"));
  addTools(program.command("tool").description("List the tool servers' tools, and accept a changed one"));
  addFabric(program.command("fabric").description("Enrol cells under one root key, and publish its policy"));
  addDevice(program.command("device").description("Make and enrol a device, and sync its journal"));
  addAdmin(program.command("admin").description("Operate running cells through the admin API"));
  addAudit(program.command("audit").description("List, export, verify and report on a cell's log"));
  addStore(program.command("store").description("Move a cell's store"));
  addWorkspace(program.command("workspace").description("Move a workspace to another home cell"));
  addBackup(program);
  addErase(program);
  addGuards(program);
  addProof(program);
  return program;
}

function addRunning(program: Command): void {
  program
    .command("up")
    .description("Write a sovereign cell if there is none, get its models, and serve")
    .option("--dir <dir>", "the cell's folder (default: ~/.cloister)")
    .option("--model <ref>", `the chat model (first run: ${defaultModels.chat})`)
    .option("--embedder <ref>", `the embedding model, or none (first run: ${defaultModels.embedder})`)
    .option("--listen <host:port>", "the API's address (first run: 127.0.0.1:8080)")
    .action(async (options) => (await import("./up/up.ts")).up(options));
  onCell(program, "serve", "Run a cell").action(async (options) => (await import("./serve.ts")).serve(options));
  onCell(program, "doctor", "Check a cell and all that it depends on, and say what to do")
    .option(...json)
    .action(async (options) => (await import("./doctor.ts")).doctor(options));
  onCell(program, "console", "Print a one-time link that signs a browser in to the console")
    .option("--user <user>", "who signs in (default: the first owner, as an operator)")
    .addOption(new Option("--role <role>", "also open the admin API to them").choices(adminRoles))
    .addOption(new Option("--sign-out <user>", "end all of a user's sign-ins instead").conflicts(["user", "role"]))
    .action(async (options) => (await import("./console.ts")).openConsole(options));
  addAssistant(program);
  onCell(program, "usage", "Print tokens and turns")
    .addOption(new Option("--by <dimension>", "what each row is").choices(dimensions).default("workspace"))
    .option("--workspace <id>", "only this workspace")
    .option("--user <user>", "only this user")
    .option("--from <day>", "the first UTC day, as YYYY-MM-DD")
    .option("--to <day>", "the last UTC day")
    .option(...json)
    .action(async (options) => (await import("./usage.ts")).usage(options));
}

function addConfig(config: Command): void {
  onCell(config, "check", "Validate cell.yaml, the policy, and the files that they name")
    .option(...json)
    .action(async (options) => (await import("./config.ts")).check(options));
  onCell(config, "show", "Print the effective configuration, without secrets")
    .option(...json)
    .action(async (options) => (await import("./config.ts")).show(options));
}

function addGuards(program: Command): void {
  asWhy(onCell(program, "why", "Explain the route that a turn would take, without running it"))
    .option(...json)
    .action(async (options) => (await import("./why.ts")).why(options));
  program
    .command("redact")
    .description("Put aliases in place of the personal data on standard input, as a relay would")
    .option("--jsonl", 'read lines of {"text"}, and print each with its spans')
    .action(async (options) => (await import("./redact.ts")).redact(options));
}
