import type { Cleared } from "../guard/cleared.ts";
import type { JsonSchema } from "../turn/model.ts";
import type { Principal } from "../turn/turn.ts";

/** `name` is SERVER.TOOL. `digest` covers all that the server says of it. */
export type ToolDefinition = { name: string; description: string; parameters: JsonSchema; digest: string };

/** A null clearance is the policy's lowest label. */
export type ServerPlace = { selfHosted: boolean; region: string | null; clearance: string | null };

/** `arguments` is a JSON object as text. The call is not made unless the tool's definition still has this `digest`. */
export type ToolRequest = { name: string; digest: string; arguments: string };

export type ToolCaller = { principal: Principal; label: string; receipt: string; signal: AbortSignal };

export type ToolAnswer =
  /** `partial`: cut at the limit, or with content that is not text left out. `failed`: the server said so. */
  | { status: "success" | "partial" | "failed"; text: string }
  /** It certainly did not reach the tool. `text` is the cell's own words. */
  | { status: "not_sent"; text: string }
  /** It was sent, and no answer came: a timeout, a lost server, or an abort. */
  | { status: "unknown" };

/** The MCP servers behind the door. */
export interface ToolServers {
  /** Every configured server, also those that the cell's tier keeps it from reaching. */
  readonly places: ReadonlyMap<string, ServerPlace>;
  /** Its accepted tools, from memory once known. It throws a `Fault` if the server cannot be reached. */
  list(server: string, signal: AbortSignal): Promise<ToolDefinition[]>;
  /** It never throws, and never sends a call twice. */
  call(request: Cleared<ToolRequest>, caller: ToolCaller): Promise<ToolAnswer>;
}
