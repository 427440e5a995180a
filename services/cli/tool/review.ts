import type { ServerReview, ToolReview } from "../../admin/tool-reviews.ts";
import { UsageError } from "../../config/usage-error.ts";
import { printMessage, printTable } from "../admin/print.ts";
import { confirm } from "../confirm.ts";
import { print, say } from "../output.ts";

/** A cell's tools, on its own files or through the admin API. */
export type ToolDesk = {
  review(server: string | undefined): Promise<ServerReview[]>;
  accept(tool: { name: string; digest: string }): Promise<unknown>;
};

export type AcceptOptions = { digest?: string; yes?: true; json?: true };

const shortDigest = 16;

/** The command fails if a server could not be asked. */
export function printTools(servers: ServerReview[], json: boolean | undefined): void {
  if (servers.some(({ problem }) => problem)) process.exitCode = 1;
  if (json) printMessage({ servers });
  else printInWords(servers);
}

function printInWords(servers: ServerReview[]): void {
  const tools = servers.flatMap((server) => server.tools);
  printTable(tools, {
    TOOL: ({ name }) => visible(name),
    STATE: ({ state }) => state,
    DIGEST: ({ digest }) => digest.slice(0, shortDigest),
    PROBLEM: ({ problem }) => problem,
  });
  const waiting = tools.filter(({ changes }) => changes.length > 0);
  for (const tool of waiting) print(`\n${changesOf(tool)}`);
  if (waiting.length > 0) say("\nAccept one with: tool accept SERVER.TOOL --digest DIGEST");
  if (servers.length === 0) say("cell.yaml has no toolServers.");
  for (const { problem } of servers) if (problem) say(problem);
}

/** What is accepted is the definition that was shown, whatever the server lists a moment later. */
export async function acceptShown(desk: ToolDesk, name: string, options: AcceptOptions): Promise<void> {
  const server = /^([^.]+)\../.exec(name)?.[1];
  if (!server) throw new UsageError("Name the tool as SERVER.TOOL.");
  if (options.digest !== undefined && !/^[0-9a-f]{16,64}$/.test(options.digest))
    throw new UsageError(`--digest takes at least the first ${shortDigest} characters of what \`tool list\` shows.`);
  const [review] = await desk.review(server);
  const tool = review?.tools.find((each) => each.name === name);
  if (!tool?.digest)
    throw new Error(review?.problem || tool?.problem || "The server offers no such tool. `tool list` shows them.");
  const { digest, state } = tool;
  if (!digest.startsWith(options.digest ?? ""))
    throw new Error("The tool's definition does not have this digest. Look at it again with `tool list`.");
  if (state !== "accepted") {
    say(changesOf(tool));
    await confirm(`Accept ${name}?`, Boolean(options.yes ?? options.digest));
    await desk.accept({ name, digest });
  }
  if (options.json) printMessage({ name, digest });
  else say(state === "accepted" ? `${name} is accepted already.` : `Accepted ${name}.`);
}

function changesOf({ name, state, digest, changes }: ToolReview): string {
  const lines = changes.flatMap(({ field, before, after }) => [
    before && `- ${field}: ${visible(before)}`,
    after && `+ ${field}: ${visible(after)}`,
  ]);
  return [`${name} (${state}, ${digest.slice(0, shortDigest)})`, ...lines].filter(Boolean).join("\n");
}

/** A model reads characters that a terminal does not show. */
function visible(text: string): string {
  return text.replace(/[\p{C}\p{Default_Ignorable_Code_Point}]/gu, (one) => `\\u{${one.codePointAt(0)?.toString(16)}}`);
}
