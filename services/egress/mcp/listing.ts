import { hash } from "node:crypto";
import type { JsonSchema } from "../../../cells/turn/model.ts";
import type { ToolPin } from "../../store/tool-pins.ts";
import { canonicalJson, isObject } from "./canonical-json.ts";
import type { Connection, Wait } from "./connection.ts";
import { Trouble } from "./trouble.ts";

const maxTools = 1000;
const maxDefinitionChars = 2 ** 16;
const maxListingChars = 2 ** 22;

export type Offered = ToolPin & { description: string; parameters: JsonSchema };

/** Both are by the server's own name for a tool. `unusable` holds the reasons. */
export type Listing = { tools: Map<string, Offered>; unusable: Map<string, string> };

/** All of its pages, within one timeout. One bad definition costs the server only that tool. */
export async function readListing(connection: Connection, { timeoutMs, signal }: Wait): Promise<Listing> {
  const listing: Listing = { tools: new Map(), unusable: new Map() };
  const endMs = performance.now() + timeoutMs;
  let [count, chars] = [0, 0];
  let cursor: unknown;
  do {
    const wait = { signal, timeoutMs: cursor ? Math.max(1, Math.round(endMs - performance.now())) : timeoutMs };
    const page = await connection.request("tools/list", cursor ? { cursor } : {}, wait);
    if (!Array.isArray(page.tools)) throw new Trouble("lost", "sent a list of tools that could not be read");
    count += Math.max(page.tools.length, 1);
    if (count > maxTools) throw new Trouble("lost", `lists more than ${maxTools} tools`);
    for (const tool of page.tools) chars += add(listing, isObject(tool) ? tool : {});
    if (chars > maxListingChars) throw new Trouble("lost", "lists more than 4 MB of definitions");
    cursor = page.nextCursor;
  } while (cursor);
  return listing;
}

/** Returns the size of what was kept. */
function add({ tools, unusable }: Listing, given: Record<string, unknown>): number {
  const name = String(typeof given.name === "string" ? given.name : "").slice(0, 129);
  const offered = tools.delete(name) || unusable.has(name) ? "The server lists it twice." : offerOf(name, given);
  if (typeof offered === "string") {
    unusable.set(name, offered);
    return 0;
  }
  tools.set(name, offered);
  return offered.definition.length;
}

/** The tool, or why it cannot be used. */
function offerOf(name: string, given: Record<string, unknown>): Offered | string {
  const { title, description, inputSchema, outputSchema, annotations, execution } = given;
  if (!/^[\w./-]{1,128}$/.test(name)) return "Its name must be up to 128 letters, digits and any of . _ / -";
  if (typeof (description ?? "") !== "string") return "Its description is not text.";
  if (!isObject(inputSchema) || inputSchema.type !== "object") return "Its inputSchema is not that of an object.";
  if (isObject(execution) && execution.taskSupport === "required") return "It runs only as an MCP task.";
  let definition: string;
  try {
    definition = canonicalJson({ name, title, description, inputSchema, outputSchema, annotations });
  } catch {
    return "Its definition is nested too deeply.";
  }
  if (definition.length > maxDefinitionChars) return `Its definition is over ${maxDefinitionChars} characters.`;
  const digest = hash("sha256", definition);
  return { tool: name, digest, definition, description: (description ?? "") as string, parameters: inputSchema };
}
