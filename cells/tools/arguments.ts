import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { jsonShape } from "../guard/json-shape.ts";

export type Arguments = Record<string, unknown>;

const maxChars = 256 * 1024;
const maxDepth = 32;

/** What a model wrote as an object, or what is wrong with it. Some models write nothing for a tool that takes nothing. */
export function parseArguments(written: string): Arguments | string {
  if (written.length > maxChars) return `They are longer than ${maxChars} characters.`;
  if (jsonShape(written).depth > maxDepth) return `They are nested more than ${maxDepth} levels deep.`;
  try {
    let exact = true;
    const value: unknown = JSON.parse(written.trim() || "{}", (_, each: unknown) => {
      exact &&= typeof each !== "number" || Math.abs(each) <= Number.MAX_SAFE_INTEGER;
      return each;
    });
    if (!exact) return "A number is too large to be passed on exactly. Give it as a string.";
    return typeof value === "object" && value !== null && !Array.isArray(value)
      ? (value as Arguments)
      : "They must be a JSON object.";
  } catch {
    return "They are not JSON.";
  }
}

/** The same text for the same value, whatever the order of its keys. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_, each: unknown) =>
    typeof each === "object" && each !== null && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(([one], [other]) => (one < other ? -1 : 1)))
      : each,
  );
}

export function digestOf(value: unknown): string {
  return bytesToHex(sha256(utf8ToBytes(canonical(value))));
}
