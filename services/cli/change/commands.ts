import { Argument, type Command, Option } from "commander";
import { asMember } from "../options.ts";

const revision = ["--revision <number>", "which revision (default: the latest)"] as const;

export function addChanges(change: Command): void {
  asMember(change, "list", "List the changes that you proposed or may review")
    .option("--status <status>", "proposed, approved_for_testing, released or rejected")
    .action(async (options) => (await import("./change.ts")).list(options));
  asMember(change, "show", "Print a change with its findings, decisions and patch")
    .argument("<id>")
    .option(...revision)
    .action(async (id, options) => (await import("./change.ts")).show(id, options));
  asMember(change, "propose", "Propose a change, or a revision of one")
    .argument("<file>", "a unified diff, or a proposal as JSON; - is standard input")
    .option("--title <title>", "needed with a diff")
    .option("--summary <text>", "what changes, and why")
    .option("--folder <path>", "refuse any path outside it")
    .option("--build <text>", "how to build and test it")
    .option("--test-output <file>", "attach this as evidence")
    .option("--label <label>", "its label (default: the workspace's)")
    .option("--reviewers <names>", "users and groups beside the owners, parted by commas")
    .option("--revises <id>", "add a revision to this change, which voids its decisions")
    .action(async (file, options) => (await import("./change.ts")).propose(file, options));
  asMember(change, "decide", "Approve a revision for testing, release it, reject it, or comment on it")
    .argument("<id>")
    .addArgument(new Argument("<verdict>").choices(["approve-for-testing", "release", "reject", "comment"]))
    .requiredOption("--hash <hash>", "of the revision that you reviewed; 12 digits will do")
    .option("--comment <text>", "your reasons")
    .action(async (id, verdict, options) => (await import("./change.ts")).decide(id, verdict, options));
  asMember(change, "export", "Print a revision's patch, for `git apply`")
    .argument("<id>")
    .option(...revision)
    .addOption(
      new Option("--require <status>", "fail unless it is so far").choices(["approved_for_testing", "released"]),
    )
    .action(async (id, options) => (await import("./change.ts")).exportPatch(id, options));
  asMember(change, "rm", "Delete a change with its revisions")
    .argument("<id>")
    .option("--yes", "do not ask first")
    .action(async (id, options) => (await import("./change.ts")).remove(id, options));
}
