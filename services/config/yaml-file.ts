import { closest } from "fastest-levenshtein";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { z } from "zod";
import { UsageError } from "./usage-error.ts";

export const maxYamlMb = 8;
const maxProblems = 20;

type Problem = { path: PropertyKey[]; message: string };

/** Throws a `UsageError` that gives each problem with its file and line. */
export function parseYaml<Schema extends z.ZodType>(file: string, text: string, schema: Schema): z.output<Schema> {
  const lineCounter = new LineCounter();
  // To the parser a lone CR ends no comment, and a no-break space, pasted from a page, is part of a key.
  const plain = text.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ").normalize("NFC");
  const document = parseDocument(plain, { lineCounter, merge: true, prettyErrors: false, stringKeys: true });
  const at = (offset: number): string => `${file}:${Math.max(1, lineCounter.linePos(offset).line)}`;
  const [malformed] = [...document.errors, ...document.warnings];
  if (malformed) throw new UsageError(`${at(malformed.pos[0])}: ${syntaxMessage(malformed)}`);

  const result = schema.safeParse(plainValue(file, document), { error: describe });
  if (result.success) return result.data;
  // A misspelt key is also a missing one, and the spelling is the cause.
  const { issues } = result.error;
  const ordered = [...issues.filter(isUnknownKey), ...issues.filter((issue) => !isUnknownKey(issue))];
  const lines = ordered
    .slice(0, maxProblems)
    .flatMap(problemsOf)
    .map(({ path, message }) => `${at(offsetOf(document, path))}: ${z.core.toDotPath(path) || "the file"} ${message}`);
  throw new UsageError(lines.slice(0, maxProblems).join("\n"));
}

function syntaxMessage({ code, message }: { code: string; message: string }): string {
  if (code === "MULTIPLE_DOCS") return "the file holds more than one YAML document";
  return code === "RESOURCE_EXHAUSTION" ? "the file is nested too deeply" : message;
}

function plainValue(file: string, document: Document): unknown {
  try {
    return document.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    throw new UsageError(`${file}: ${(error as Error).message}`);
  }
}

const isUnknownKey = (issue: z.core.$ZodIssue): boolean => issue.code === "unrecognized_keys";

const typeNames: Record<string, string> = {
  object: "a map of keys",
  array: "a list",
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
};

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys":
      // Only here is the schema at hand, so the message carries its keys to `problemsOf`.
      return Object.keys((issue.inst as z.ZodObject).shape).join(" ");
    case "invalid_type": {
      if (issue.input === undefined) return "is required";
      const wanted = `must be ${typeNames[issue.expected] ?? issue.expected}`;
      if (issue.input === null) return `is empty; it ${wanted}`;
      return issue.expected === "string" && typeof issue.input !== "object" ? `${wanted}; put it in quotes` : wanted;
    }
    case "invalid_value":
      return `must be one of: ${issue.values.join(", ")}`;
    case "invalid_format":
      return `must be a valid ${issue.format}`;
    case "too_small":
      return `must ${boundOf(issue.origin, `at least ${issue.minimum}`)}`;
    case "too_big":
      return `must ${boundOf(issue.origin, `at most ${issue.maximum}`)}`;
    default:
      return undefined;
  }
}

function boundOf(origin: string, bound: string): string {
  return origin === "array"
    ? `have ${bound} entries`
    : origin === "string"
      ? `have ${bound} characters`
      : `be ${bound}`;
}

function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  if (issue.code !== "unrecognized_keys") return [issue];
  return issue.keys.slice(0, maxProblems).map((key) => ({
    path: [...issue.path, key],
    message: `is an unknown key; the nearest valid key is "${nearest(key, issue.message.split(" "))}"`,
  }));
}

function nearest(key: string, valid: string[]): string | undefined {
  const lowered = valid.map((each) => each.toLowerCase());
  return valid[lowered.indexOf(closest(key.slice(0, 64).toLowerCase(), lowered))];
}

/** Where the deepest part of `path` that exists is written. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const written = isSeq(node) ? node.items[step as number] : pair?.key;
    if (!isNode(written)) break;
    offset = written.range?.[0] ?? offset;
    node = pair ? pair.value : written;
  }
  return offset;
}
