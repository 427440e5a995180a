import type { ListedChange, ShownChange } from "../../changes/reading.ts";
import { changeText } from "../../changes/text.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { confirm } from "../confirm.ts";
import type { Target } from "../connect.ts";
import { print, printJson, say } from "../output.ts";
import { callJson, withCaller } from "../reach.ts";
import { table } from "../table.ts";

type Options = Target & { json?: true };

type Wishes = Partial<
  Record<"title" | "summary" | "folder" | "build" | "testOutput" | "label" | "reviewers" | "revises", string>
>;

const maxFileMb = 1;

function pathOf(parts: string[], query: Record<string, string | undefined> = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return `/${["changes", ...parts].map(encodeURIComponent).join("/")}?${new URLSearchParams(given)}`;
}

/** A reviewer must see every character that they approve, so those that a terminal hides or obeys are spelt out. */
function spelt(text: string): string {
  const code = (character: string): string => (character.codePointAt(0) as number).toString(16).toUpperCase();
  return text.replace(/[^\P{Cc}\n\t]|[\p{Cf}\p{Zl}\p{Zp}]/gu, (each) =>
    each === "\r" ? "<CR>" : `<U+${code(each).padStart(4, "0")}>`,
  );
}

export function list(options: Options & { status?: string }): Promise<void> {
  return withCaller(options, async (call) => {
    const changes: ListedChange[] = [];
    for (let after: string | null | undefined; after !== null; ) {
      const path = pathOf([], { status: options.status, after, limit: "200" });
      const page = await callJson<{ changes: ListedChange[]; next: string | null }>(call, "GET", path);
      changes.push(...page.changes);
      after = page.next;
    }
    if (options.json) return printJson({ changes });
    if (changes.length === 0) return say("There is no change that you may see.");
    const rows = changes.map((each) => [
      each.id,
      each.status,
      `${each.revisions}`,
      each.label,
      each.author,
      each.title,
    ]);
    print(table([["ID", "STATUS", "REVISION", "LABEL", "AUTHOR", "TITLE"], ...rows]));
  });
}

export function show(id: string, options: Options & { revision?: string }): Promise<void> {
  return withCaller(options, async (call) => {
    const change = await callJson<ShownChange>(call, "GET", pathOf([id], { revision: options.revision }));
    if (options.json) printJson(change);
    else print(spelt(changeText(change)));
  });
}

export async function propose(file: string, options: Options & Wishes): Promise<void> {
  const { title, summary, folder, build, label, revises, testOutput } = options;
  const proposal = proposalIn(await readTextFile(file, maxFileMb), file);
  if (!title && !proposal.title) throw new UsageError("A change needs a --title.");
  if (testOutput) {
    const test = { kind: "test", text: await readTextFile(testOutput, maxFileMb) };
    proposal.evidence = [proposal.evidence ?? [], test].flat();
  }
  const reviewers = options.reviewers?.split(",").flatMap((name) => name.trim() || []);
  const flags = Object.entries({ title, summary, folder, build, label, reviewers });
  const body = { ...proposal, ...Object.fromEntries(flags.filter(([, value]) => value !== undefined)) };
  await withCaller(options, async (call) => {
    const change = await callJson<ShownChange>(call, "POST", pathOf(revises ? [revises, "revisions"] : []), body);
    if (options.json) return printJson(change);
    for (const repair of change.revision.repairs) say(repair);
    say(`Revision ${change.revisions} has the hash ${change.hash}.`);
    print(change.id);
  });
}

function proposalIn(text: string, file: string): Record<string, unknown> {
  if (!text.trimStart().startsWith("{")) return { diff: text };
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UsageError(`Cannot read ${file} as JSON: ${(error as Error).message}.`);
  }
}

export function decide(id: string, word: string, options: Options & { hash: string; comment?: string }): Promise<void> {
  const { hash, comment } = options;
  return withCaller(options, async (call) => {
    const change = await callJson<ShownChange>(call, "POST", pathOf([id, "decisions"]), {
      verdict: word.replaceAll("-", "_"),
      hash,
      comment,
    });
    if (options.json) printJson(change);
    else print(`Revision ${change.revisions} of ${change.id} is ${change.status.replaceAll("_", " ")}.`);
  });
}

export function exportPatch(id: string, options: Options & { revision?: string; require?: string }): Promise<void> {
  return withCaller(options, async (call) => {
    const path = pathOf([id, "patch"], { revision: options.revision, require: options.require });
    const response = await call(path, { method: "GET" });
    const [hash, status] = ["hash", "status"].map((name) => response.headers.get(`x-cloister-${name}`));
    const patch = await response.text();
    if (options.json) return printJson({ id, hash, status, patch });
    say(`Revision ${hash} is ${status?.replaceAll("_", " ")}.`);
    process.stdout.write(process.stdout.isTTY ? spelt(patch) : patch);
  });
}

export async function remove(id: string, options: Options & { yes?: true }): Promise<void> {
  await confirm(`Delete the change ${id} for good?`, options.yes ?? false);
  await withCaller(options, async (call) => {
    await callJson(call, "DELETE", pathOf([id]));
    if (options.json) printJson({ id });
    else print(`Deleted ${id}.`);
  });
}
