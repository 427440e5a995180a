import { type Command, Option } from "commander";
import { adminRoles } from "../../store/keys.ts";
import { json, onCell } from "../options.ts";

export function addKeys(key: Command): void {
  onCell(key, "create", "Print a new key for one user in one workspace, or for the admin API")
    .option("--user <user>", "a member of the workspace; with --role, any name")
    .option("--workspace <id>", "the workspace")
    .addOption(
      new Option("--role <role>", "make a key for the admin API").choices(adminRoles).conflicts(["workspace", "agent"]),
    )
    .option("--agent <name>", "count its tokens under this agent")
    .option("--days <count>", "let it expire")
    .option(...json)
    .action(async (options) => (await import("./key.ts")).create(options));
  onCell(key, "revoke", "Revoke a key for good")
    .argument("<key>", "the key, or its id")
    .action(async (keyOrId, options) => (await import("./key.ts")).revoke(keyOrId, options));
  onCell(key, "rotate", "Give the cell's log a new signing key; old receipts stay valid")
    .option("--shared-keys", "every running replica reads this same keys folder")
    .option(...json)
    .action(async (options) => (await import("./rotate.ts")).rotate(options));
  onCell(key, "list", "List keys by id")
    .option(...json)
    .action(async (options) => (await import("./key.ts")).list(options));
}
