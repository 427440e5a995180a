import { readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import type { Message, Role } from "../../cells/turn/message.ts";
import type { JsonSchema, Tool } from "../../cells/turn/model.ts";

/** For each parameter, the values that count as right. An empty string among them makes it optional. */
type Expected = Record<string, unknown[]>;

export type Row = { id: string; messages: Message[]; tools: Tool[]; expected?: [string, Expected] | undefined };

type Line = {
  id: string;
  question: { role: Role; content: string }[][];
  function: Tool[];
  ground_truth: Record<string, Expected>[];
};

const types: JsonSchema = { dict: "object", float: "number", tuple: "array", any: undefined };

/** Reads rows of the Berkeley Function Calling Leaderboard, whose schemas use Python's names for types. */
export async function readRows(path: string): Promise<Row[]> {
  const renamed = (key: string, value: unknown): unknown =>
    key === "type" && typeof value === "string" && value in types ? types[value] : value;
  const lines = (await readFile(path, "utf8")).trim().split("\n");
  return lines.map((text) => {
    const line: Line = JSON.parse(text, renamed);
    const messages = line.question
      .flat()
      .map(({ role, content }): Message => ({ role, parts: [{ type: "text", text: content }] }));
    return { id: line.id, messages, tools: line.function, expected: Object.entries(line.ground_truth[0] ?? {})[0] };
  });
}

export function rightArguments(given: Record<string, unknown>, expected: Expected): boolean {
  return [...new Set([...Object.keys(given), ...Object.keys(expected)])].every((key) =>
    (expected[key] ?? []).some((value) => same(given[key] ?? "", value)),
  );
}

/** As on the leaderboard, strings are compared without case, spaces or punctuation. */
function same(given: unknown, expected: unknown): boolean {
  const bare = (text: string): string => text.toLowerCase().replace(/[ ,./\-_*^]/g, "");
  if (typeof given === "string" && typeof expected === "string") return bare(given) === bare(expected);
  if (Array.isArray(given) && Array.isArray(expected)) {
    return given.length === expected.length && given.every((item, index) => same(item, expected[index]));
  }
  if (given && expected && typeof given === "object" && typeof expected === "object" && !Array.isArray(expected)) {
    return rightArguments(given as Record<string, unknown>, expected as Expected);
  }
  return isDeepStrictEqual(given, expected);
}
