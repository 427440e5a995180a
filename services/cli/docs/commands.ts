import type { Command } from "commander";
import { asMember } from "../options.ts";

export function addDocs(docs: Command): void {
  asMember(docs, "add", "Add or replace documents: text, Markdown, HTML, CSV, PDF and DOCX")
    .argument("<path...>", "files and folders")
    .option("--label <label>", "their label (default: your clearance, or the label that a document has)")
    .option("--readers <names>", "users, groups and party:ID, parted by commas; * is every member")
    .action(async (paths, options) => (await import("./add.ts")).add(paths, options));
  asMember(docs, "list", "List the documents that you may read").action(async (options) =>
    (await import("./docs.ts")).list(options),
  );
  asMember(docs, "search", "Print the passages that best match a text")
    .argument("<text...>")
    .option("--limit <count>", "the most passages", "5")
    .action(async (words, options) => (await import("./docs.ts")).search(words, options));
  asMember(docs, "rm", "Delete documents")
    .argument("<name...>")
    .option("--yes", "do not ask first")
    .action(async (names, options) => (await import("./docs.ts")).remove(names, options));
}
