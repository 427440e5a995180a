import { type Command, Option } from "commander";
import { asMember } from "../options.ts";

const expires = ["--expires <day>", "as YYYY-MM-DD (default: the workspace's term from its approval)"] as const;

export function addKnowledge(knowledge: Command): void {
  asMember(knowledge, "add", "Add a candidate entry: a text, or a copy of a document or a passage")
    .argument("[text...]")
    .option("--file <file>", "read the text from a file; - is standard input")
    .option("--source <document>", "the document that it rests on; a change to that takes the entry out")
    .option("--passage <number>", "only this passage of the source")
    .option("--label <label>", "its label (default: the source's for a copy, and otherwise your clearance)")
    .addOption(new Option("--provenance <kind>", "who wrote the text (default: person)").choices(["person", "model"]))
    .option(...expires)
    .action(async (words, options) => (await import("./knowledge.ts")).add(words, options));
  asMember(knowledge, "list", "List the entries that you may read")
    .option("--status <status>", "candidate, active, stale, expired, rejected or retired")
    .action(async (options) => (await import("./knowledge.ts")).list(options));
  asMember(knowledge, "show", "Print an entry, its hash, and what its source says now")
    .argument("<id>")
    .action(async (id, options) => (await import("./knowledge.ts")).show(id, options));
  asMember(knowledge, "review", "Approve, renew or reject an entry")
    .argument("<id>")
    .option("--approve", "approve it; without --hash it is shown first, and you are asked")
    .addOption(new Option("--reject", "reject it").conflicts(["approve", "expires"]))
    .option("--hash <hash>", "the hash that `show` printed")
    .option(...expires)
    .action(async (id, options) => (await import("./knowledge.ts")).review(id, options));
  asMember(knowledge, "retire", "Take an entry out of use, and keep its record")
    .argument("<id>")
    .action(async (id, options) => (await import("./knowledge.ts")).retire(id, options));
}
