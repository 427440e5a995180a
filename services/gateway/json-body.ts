import type { z } from "zod";
import { jsonShape } from "../../cells/guard/json-shape.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";

export const maxJsonDepth = 100;
export const maxJsonValues = 500_000;

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function invalid(message: string, param?: string): Fault {
  return new Fault(notice("invalid_request", message, param ? { param } : {}));
}

export function parseJson(body: Buffer): unknown {
  try {
    const text = utf8.decode(body);
    checkShape(text);
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw invalid(error instanceof SyntaxError ? `The body is not JSON: ${error.message}` : "The body is not UTF-8.");
  }
}

export function checkShape(text: string): void {
  const { depth, values } = jsonShape(text);
  if (depth > maxJsonDepth) throw invalid(`The JSON is nested more than ${maxJsonDepth} levels deep.`);
  if (values > maxJsonValues) throw new Fault(notice("too_large", `The JSON holds more than ${maxJsonValues} values.`));
}

/** Throws a notice that names the parameter. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { path, message } = deepest(result.error.issues[0] as z.core.$ZodIssue);
  const param = path
    .map((step, at) => (typeof step === "number" ? `[${step}]` : `${at ? "." : ""}${String(step)}`))
    .join("");
  throw invalid(`${param || "The body"}: ${message.replace(/^Invalid (input|option): /, "")}`, param);
}

/** Of a union's branches, the one that the value got furthest into is the one that was meant. */
function deepest(issue: z.core.$ZodIssue): { path: PropertyKey[]; message: string } {
  const branches =
    issue.code === "invalid_union" ? issue.errors.flatMap(([first]) => (first ? deepest(first) : [])) : [];
  const [furthest] = branches.sort((one, other) => other.path.length - one.path.length);
  return furthest ? { path: [...issue.path, ...furthest.path], message: furthest.message } : issue;
}
