import { checkedName } from "../../../cells/documents/keeping.ts";
import { limits } from "../../../cells/documents/limits.ts";
import { Fault } from "../../../cells/turn/notice.ts";
import { UsageError } from "../../config/usage-error.ts";
import type { Listing } from "../../documents/listing.ts";
import { confirm } from "../confirm.ts";
import type { Target } from "../connect.ts";
import { countOf } from "../numbers.ts";
import { print, printJson, say } from "../output.ts";
import { table } from "../table.ts";
import { withDesk } from "./desk.ts";

export type Options = Target & { json?: true };

export function list(options: Options): Promise<void> {
  return withDesk(options, async (desk) => {
    const documents: Listing[] = [];
    for (let after: string | null | undefined; after !== null; ) {
      const page = await desk.list(after);
      documents.push(...page.documents);
      after = page.next;
    }
    if (options.json) return printJson({ documents });
    if (documents.length === 0)
      return say("There is no document that you may read. Add some with `cloister docs add`.");
    const rows = documents.map(({ name, label, readers, uploader, party, passages, updatedAt }) => [
      ...[
        name,
        label,
        readers?.join() ?? "(aliased)",
        uploader ?? party ?? "",
        String(passages),
        updatedAt.slice(0, 10),
      ],
    ]);
    print(table([["NAME", "LABEL", "READERS", "FROM", "PASSAGES", "CHANGED"], ...rows]));
  });
}

export function search(words: string[], options: Options & { limit: string }): Promise<void> {
  const [query, limit] = [words.join(" ").trim(), countOf("--limit", options.limit) as number];
  if (!query || query.length > limits.queryLength)
    throw new UsageError(`Search for 1 to ${limits.queryLength} characters.`);
  return withDesk(options, async (desk) => {
    const results = await desk.search(query, Math.min(limit, limits.results));
    if (options.json) return printJson({ results });
    if (results.length === 0) return say("Nothing that you may read matches.");
    const entries = results.map(
      ({ document, label, page, number, text }) =>
        `${document}, ${page ? `page ${page}` : `passage ${number}`} (${label})\n${text}`,
    );
    print(entries.join("\n\n"));
  });
}

export async function remove(written: string[], options: Options & { yes?: true }): Promise<void> {
  const names = [...new Set(written.map(checkedName))];
  await confirm(
    `Delete ${names.length === 1 ? names[0] : `${names.length} documents`} for good?`,
    options.yes ?? false,
  );
  const deleted: string[] = [];
  await withDesk(options, async (desk) => {
    for (const name of names) {
      try {
        await desk.remove(name);
        deleted.push(name);
      } catch (error) {
        if (!(error instanceof Fault) || (error.notice.code !== "not_found" && error.notice.param !== "name"))
          throw error;
        say(`${name}: ${error.message} (${error.notice.code})`);
      }
    }
  });
  if (options.json) printJson({ deleted });
  else for (const name of deleted) print(`Deleted ${name}.`);
  if (deleted.length < names.length) throw new Error("`cloister docs list` shows the names, and who added each.");
}
