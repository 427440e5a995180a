import type { ToolAnswer, ToolCaller, ToolRequest } from "../../../cells/tools/servers.ts";
import { canonicalJson, isObject } from "./canonical-json.ts";
import type { PinnedTools } from "./pinned-tools.ts";
import { principalKey, type SignedCall } from "./principal.ts";
import { answerOf, cut } from "./result.ts";
import { Trouble } from "./trouble.ts";
import { unlessAborted } from "./unless-aborted.ts";

const maxArgumentChars = 2 ** 20;

export type Call = { request: ToolRequest; caller: ToolCaller; sign(call: SignedCall): string };

export function notSent(text: string): ToolAnswer {
  return { status: "not_sent", text };
}

/** Lists the tools again first, on the same connection, since a server need not say that it changed one. */
export async function callTool(tools: PinnedTools, { request, caller, sign }: Call): Promise<ToolAnswer> {
  const { name: server, identity, timeoutMs, maxResultChars } = tools.config;
  const tool = request.name.slice(server.length + 1);
  const parsed = argumentsOf(request.arguments);
  if (typeof parsed === "string") return notSent(parsed);
  const wait = { timeoutMs, signal: caller.signal };
  const inWords = ({ message }: Trouble): string => `The tool server ${server} ${message}.`;

  const known = await unlessAborted(() => tools.look(wait), caller.signal).catch((error) =>
    error instanceof Trouble ? inWords(error) : "The cell could not check the tool's definition.",
  );
  if (typeof known === "string") return notSent(known);
  if (!known.listing.tools.has(tool)) return notSent("The server no longer offers this tool.");
  const accepted = known.accepted.find(({ name }) => name === request.name);
  if (!accepted) return notSent("The server has changed this tool, and an operator has not accepted the change.");
  if (accepted.digest !== request.digest) return notSent("The tool's definition has changed since the call was made.");

  const { value, canonicalArguments } = parsed;
  const meta = identity === "asker" && {
    _meta: { [principalKey]: sign({ server, tool, canonicalArguments, caller }) },
  };
  try {
    const result = await known.connection.request("tools/call", { name: tool, arguments: value, ...meta }, wait);
    return answerOf(result, maxResultChars);
  } catch (error) {
    if (!(error instanceof Trouble)) return { status: "unknown" };
    if (error.kind === "not_sent") return notSent(inWords(error));
    if (error.kind !== "refused") return { status: "unknown" };
    return { status: "failed", text: cut(error.said ?? inWords(error), maxResultChars) };
  }
}

/** The arguments, or why they cannot be sent. */
function argumentsOf(text: string): { value: object; canonicalArguments: string } | string {
  if (text.length > maxArgumentChars) return `The arguments are over ${maxArgumentChars} characters.`;
  try {
    let exact = true;
    const value: unknown = JSON.parse(text, (_, member) => {
      if (typeof member === "number" && Math.abs(member) > Number.MAX_SAFE_INTEGER) exact = false;
      return member;
    });
    // A rounded id would name something other than what was approved.
    if (!exact) return "A number in the arguments is too large to be sent exactly.";
    if (isObject(value)) return { value, canonicalArguments: canonicalJson(value) };
  } catch {}
  return "The arguments must be a JSON object, nested at most 64 deep.";
}
