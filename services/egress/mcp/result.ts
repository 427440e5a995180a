import { isDeepStrictEqual } from "node:util";
import type { ToolAnswer } from "../../../cells/tools/servers.ts";
import { canonicalJson, isObject } from "./canonical-json.ts";

/** A `tools/call` result as text. */
export function answerOf(result: Record<string, unknown>, maxChars: number): ToolAnswer {
  const blocks = [result.content ?? []].flat().map(textOf);
  const { structuredContent } = result;
  if (isObject(structuredContent) && !blocks.some((text) => repeats(text, structuredContent)))
    blocks.push(jsonOf(structuredContent));
  const whole = blocks.filter((text) => text !== undefined).join("\n");
  const text = cut(whole, maxChars);
  if (result.isError === true) return { status: "failed", text };
  return { status: text.length < whole.length || blocks.includes(undefined) ? "partial" : "success", text };
}

/** Never inside a surrogate pair. */
export function cut(text: string, maxChars: number): string {
  return text.length > maxChars ? text.slice(0, maxChars).replace(/[\ud800-\udbff]$/, "") : text;
}

function textOf(block: unknown): string | undefined {
  if (!isObject(block)) return undefined;
  const holder = block.type === "resource" ? block.resource : block.type === "text" && block;
  return isObject(holder) && typeof holder.text === "string" ? holder.text : undefined;
}

/** MCP asks servers to give structured content as text too, and some wrap plain text as `{ result }`. */
function repeats(text: string | undefined, structured: Record<string, unknown>): boolean {
  try {
    return isDeepStrictEqual(structured, { result: text }) || isDeepStrictEqual(structured, JSON.parse(text ?? ""));
  } catch {
    return false;
  }
}

function jsonOf(structured: Record<string, unknown>): string | undefined {
  try {
    return canonicalJson(structured);
  } catch {
    return undefined;
  }
}
