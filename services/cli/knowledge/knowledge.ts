import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import type { ShownEntry } from "../../knowledge/shown.ts";
import { confirm } from "../confirm.ts";
import type { Target } from "../connect.ts";
import { countOf } from "../numbers.ts";
import { print, printJson, say } from "../output.ts";
import { callJson, withCaller } from "../reach.ts";
import { table } from "../table.ts";

type Options = Target & { json?: true };

type Adding = Partial<Record<"file" | "label" | "source" | "passage" | "expires" | "provenance", string>>;

type Reviewing = { approve?: true; reject?: true; hash?: string; expires?: string };

const previewChars = 60;

const pathOf = (id: string): string => {
  if (!/^[\w-]{1,64}$/.test(id)) throw new UsageError("That is no entry's id. `cloister knowledge list` shows them.");
  return `/knowledge/${id}`;
};

export async function add(words: string[], options: Options & Adding): Promise<void> {
  const { file, label, source: document, expires, provenance } = options;
  if (file !== undefined && words.length > 0) throw new UsageError("Give a text or --file, and not both.");
  if (options.passage !== undefined && document === undefined) throw new UsageError("--passage needs --source.");
  const text = file === undefined ? words.join(" ") || undefined : await readTextFile(file, 1);
  if (text === undefined && document === undefined) throw new UsageError("Give a text, --file or --source.");
  const source = document === undefined ? undefined : { document, passage: countOf("--passage", options.passage) };
  return withCaller(options, async (call) => {
    const entry = await callJson<ShownEntry>(call, "POST", "/knowledge", { text, label, source, expires, provenance });
    if (options.json) return printJson(entry);
    print(entry.id);
    say(`It is a candidate, labelled ${entry.label}. Approve it with \`cloister knowledge review ${entry.id}\`.`);
  });
}

export function list(options: Options & { status?: string }): Promise<void> {
  return withCaller(options, async (call) => {
    const entries: ShownEntry[] = [];
    const query = new URLSearchParams({ limit: "500", ...(options.status && { status: options.status }) });
    for (;;) {
      const page = await callJson<{ entries: ShownEntry[]; next: string | null }>(call, "GET", `/knowledge?${query}`);
      entries.push(...page.entries);
      if (page.next === null) break;
      query.set("after", page.next);
    }
    if (options.json) return printJson({ entries });
    if (entries.length === 0)
      return say("There is no such entry that you may read. Add one with `cloister knowledge add`.");
    const rows = entries.map(({ id, status, provenance, label, expiresAt, text }) => [
      ...[id, status, provenance, label, expiresAt?.slice(0, 10) ?? ""],
      text.length > previewChars ? `${[...text].slice(0, previewChars - 1).join("")}…` : text,
    ]);
    print(table([["ID", "STATUS", "PROVENANCE", "LABEL", "EXPIRES", "TEXT"], ...rows]));
  });
}

export function show(id: string, options: Options): Promise<void> {
  const path = pathOf(id);
  return withCaller(options, async (call) => {
    const entry = await callJson<ShownEntry>(call, "GET", path);
    return options.json ? printJson(entry) : print(described(entry));
  });
}

/** Without a hash, it shows the entry and asks, so that what is approved is always something that was seen. */
export function review(id: string, options: Options & Reviewing): Promise<void> {
  const [path, { reject, expires }] = [pathOf(id), options];
  if (options.hash !== undefined && !options.approve && !reject) throw new UsageError("Add --approve or --reject.");
  if (options.hash === undefined && !reject && !process.stdin.isTTY)
    throw new UsageError(
      "There is no terminal to ask on: pass --approve, with the --hash from `cloister knowledge show`.",
    );
  return withCaller(options, async (call) => {
    let { hash } = options;
    if (hash === undefined) {
      const seen = await callJson<ShownEntry>(call, "GET", path);
      hash = seen.hash;
      if (!reject) say(described(seen));
      if (!reject) await confirm("Approve it?", false);
    }
    report(await callJson(call, "POST", `${path}/review`, { approve: !reject, hash, expires }), options);
  });
}

export function retire(id: string, options: Options): Promise<void> {
  const path = pathOf(id);
  return withCaller(options, async (call) => report(await callJson(call, "POST", `${path}/retire`), options));
}

function report(entry: ShownEntry, { json }: Options): void {
  if (json) printJson(entry);
  else
    print(
      `${entry.id} is ${entry.status}${entry.status === "active" ? ` until ${entry.expiresAt?.slice(0, 10)}` : ""}.`,
    );
}

function described(entry: ShownEntry): string {
  const { source, documents } = entry;
  const facts = {
    Entry: entry.id,
    Status: entry.status,
    Provenance: entry.provenance,
    Label: entry.label,
    Added: `${entry.createdAt} by ${entry.author}`,
    Reviewed: entry.reviewedAt && `${entry.reviewedAt} by ${entry.reviewer ?? "(erased)"}`,
    Expires: entry.expiresAt,
    Source: source && `${source.document}${source.passage ? `, passage ${source.passage}` : ""}`,
    Documents: documents.filter((name) => name !== source?.document).join(", "),
    Hash: entry.hash,
  };
  // No line of the text can then pass for one of these.
  const quoted = (text: string): string => text.replace(/^/gm, "> ");
  const refreshed = source?.refreshed ?? null;
  return [
    table(Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []))),
    quoted(entry.text),
    ...(refreshed === null ? [] : [refreshed ? `Its source now says:\n${quoted(refreshed)}` : "Its passage is gone."]),
  ].join("\n\n");
}
