import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { Aliases } from "../../cells/guard/aliases.ts";
import { spreadValues } from "../../cells/guard/detect/spread.ts";
import type { Finder, Span } from "../../cells/guard/kinds.ts";
import { readTextFile } from "../config/text-file.ts";
import { UsageError } from "../config/usage-error.ts";
import { loadDetector } from "../guard/detector.ts";

/** One text is held whole, since a value found at its end is hidden at its start too. */
const maxTextMb = 32;

const rowSchema = z.object({ text: z.string() });
const utf8 = new TextDecoder("utf-8", { fatal: true });

export async function redact(options: { jsonl?: true }): Promise<void> {
  const find = await loadDetector();
  const output = options.jsonl ? redactRows(find) : [redactText(await readTextFile("-", maxTextMb), find).text];
  await pipeline(output, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    // A reader such as `head` has seen enough.
    if (error.code !== "EPIPE") throw error;
  });
}

export function redactText(text: string, find: Finder): { text: string; spans: Span[] } {
  const [spans = []] = spreadValues([text], [find(text)]);
  return { text: new Aliases([text]).hide(text, spans), spans };
}

async function* redactRows(find: Finder): AsyncGenerator<string> {
  for await (const { number, bytes } of linesOf(process.stdin)) {
    const text = textOfRow(bytes, number);
    if (text !== undefined) yield `${JSON.stringify(redactText(text, find))}\n`;
  }
}

/** Unlike readline, this bounds a line, and does not end one at a U+2028 inside a JSON string. */
async function* linesOf(input: AsyncIterable<Buffer>): AsyncGenerator<{ number: number; bytes: Buffer }> {
  let parts: Buffer[] = [];
  let held = 0;
  let number = 1;
  for await (const chunk of input) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf("\n", start);
      const end = newline < 0 ? chunk.length : newline + 1;
      parts.push(chunk.subarray(start, end));
      held += end - start;
      start = end;
      if (held > maxTextMb * 2 ** 20) throw badLine(number, `is longer than ${maxTextMb} MB`);
      if (newline < 0) break;
      yield { number: number++, bytes: Buffer.concat(parts) };
      parts = [];
      held = 0;
    }
  }
  if (held > 0) yield { number, bytes: Buffer.concat(parts) };
}

/** A blank line has no text. The complaint never quotes the line, which may hold what was to be hidden. */
function textOfRow(bytes: Buffer, number: number): string | undefined {
  let row: unknown;
  try {
    const line = utf8.decode(bytes);
    if (line.trim() === "") return undefined;
    row = JSON.parse(line);
  } catch (error) {
    const malformed = error instanceof SyntaxError && !bytes.includes(0);
    throw badLine(number, malformed ? "is not JSON" : "is not UTF-8 text; save it as UTF-8");
  }
  const parsed = rowSchema.safeParse(row);
  if (!parsed.success) throw badLine(number, 'is not an object with a string in "text"');
  return parsed.data.text;
}

function badLine(number: number, complaint: string): UsageError {
  return new UsageError(`Line ${number} of standard input ${complaint}.`);
}
