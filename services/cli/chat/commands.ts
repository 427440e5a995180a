import { type Command, Option } from "commander";
import { asMember } from "../options.ts";

const relay = ["--relay", "on a device, use its fabric; if that cannot be, stay local and say so"] as const;

function asking(program: Command, name: string, description: string): Command {
  return asMember(program, name, description)
    .option("--model <name>", "a configured name", "auto")
    .option("--label <label>", "raise the turn's label")
    .option("--system <text>", "add to the system prompt")
    .option("--max-tokens <count>", "the longest answer")
    .option("--steps <count>", "the most round-trips, within the workspace's own limit")
    .option("--resume", "go on with your latest session")
    .option("--session <id>", "go on with this one")
    .option(...relay)
    .option("--audit", "record every step in the signed journal")
    .option("--hitl", "queue every consequence for a person, in place of running it");
}

export function addAssistant(program: Command): void {
  asking(program, "chat", "Ask once, or talk; text on standard input is attached to the prompt")
    .argument("[prompt...]")
    .addOption(new Option("--mode <mode>", "answer, or propose a plan").choices(["ask", "plan"]).default("ask"))
    .option("--no-history", "delete the session on leaving")
    .action(async (words, options) => (await import("./chat.ts")).chat(words.join(" "), options));
  asking(program, "do", "Run a mission with the granted tools, showing each step")
    .argument("[goal...]")
    .action(async (words, options) => (await import("./chat.ts")).chat(words.join(" "), { ...options, mode: "agent" }));

  const hitl = program.command("hitl").description("Decide what waits for a person");
  const deciding = (name: string, description: string): Command =>
    asMember(hitl, name, description).option("--relay", "on a device, those of its fabric");
  deciding("list", "List what waits for you")
    .option("--all", "also what has been decided")
    .action(async (options) => (await import("./hitl.ts")).list(options));
  deciding("show", "Show a decision with its exact arguments")
    .argument("<id>")
    .action(async (id, options) => (await import("./hitl.ts")).show(id, options));
  deciding("approve", "Approve or answer, and let the mission go on")
    .argument("<id>")
    .option("--answer <text>", "the answer to a question, a choice, or a comment")
    .addOption(
      new Option("--scope <scope>", "for how long it covers these arguments").choices([
        "once",
        "session",
        "untilChanged",
      ]),
    )
    .action(async (id, options) => (await import("./hitl.ts")).decide(id, true, options));
  deciding("deny", "Refuse, and let the mission go on without it")
    .argument("<id>")
    .option("--answer <text>", "why")
    .action(async (id, options) => (await import("./hitl.ts")).decide(id, false, options));
}
