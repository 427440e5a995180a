import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { read, readJson } from "../../cells/proof/proof-error.ts";
import { type Statement, statementSchema } from "../../cells/proof/statement.ts";

const compiled = z.compile(statementSchema);
const opening = '"decisions":';
const closing = '],"outcome":';

/** No statement can hold it, so where it is found after parsing is where it was put. */
const marker = randomUUID();

const blocks = new LRUCache<string, object>({ max: 4096, maxSize: 2 ** 23 });

/** As `readStatement`, but most of a receipt is its decisions, and a block of them that was seen before is not parsed again. */
export function readStatementQuickly(text: string): Statement {
  return read(compiled, withKnownDecisions(text) ?? readJson(text, "statement"), "statement");
}

function withKnownDecisions(text: string): unknown {
  const [start, end] = [text.indexOf(opening) + opening.length, text.lastIndexOf(closing) + 1];
  if (start < opening.length || end <= start) return undefined;
  try {
    const statement = JSON.parse(`${text.slice(0, start)}"${marker}"${text.slice(end)}`);
    if (statement.predicate.decisions !== marker) return undefined;
    const block = text.slice(start, end);
    const known = blocks.get(block);
    statement.predicate.decisions = known ?? JSON.parse(block);
    // The key is a slice, which keeps the whole text alive.
    if (!known) blocks.set(block, statement.predicate.decisions, { size: text.length });
    return statement;
  } catch {
    return undefined;
  }
}
