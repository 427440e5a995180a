import { openLog } from "../../cells/proof/open-log.ts";
import { decodeBase64, ProofError, read, readJson } from "../../cells/proof/proof-error.ts";
import { cover, type Frontier } from "../../cells/proof/tree.ts";
import type { Line } from "./checker.ts";
import { Checkers } from "./checkers.ts";
import { type ContextLine, contextLineSchema } from "./event.ts";
import { type Demands, Examination, type Finding } from "./examination.ts";

const charactersABatch = 2 ** 20;

/** Needs nothing but the lines and what the caller trusts. */
export function verifyExport(
  pages: AsyncIterable<Line[]>,
  large: boolean,
  { trust, filter, kept }: Demands,
): Promise<Finding> {
  const examination = new Examination(kept);
  const checkers = new Checkers({ trust, filter }, large, (checked) => examination.take(checked));
  let [batch, characters]: [Line[], number] = [[], 0];
  let proven: boolean | undefined;

  async function send(): Promise<void> {
    if (batch.length > 0) await checkers.send((thread) => thread.checkLines(batch, proven === true));
    [batch, characters] = [[], 0];
  }

  async function adopt(context: ContextLine, line: number): Promise<void> {
    await send();
    await checkers.drain();
    if (context.type === "cloister.policy") {
      const [reason] = await checkers.tellAll((thread) => thread.usePolicy(context));
      if (reason) examination.fail({ line, reason });
      return;
    }
    proven = context.frontier === null;
    examination.expect(openLog(context, trust), context.frontier && treeOf(context.from, context.frontier));
    await checkers.tellAll((thread) => thread.useCheckpoint(context));
  }

  async function feed(): Promise<void> {
    for await (const page of pages) {
      for (const line of page) {
        const context = contextIn(line);
        if (proven === undefined && context?.type !== "cloister.checkpoint")
          throw new ProofError("An export starts with a checkpoint line, and this file does not.");
        if (context) await adopt(context, line.number);
        else {
          batch.push(line);
          characters += line.text.length;
        }
      }
      if (characters > charactersABatch) await send();
    }
    await send();
    await checkers.drain();
  }

  return examination.conclude(feed).finally(() => checkers.close());
}

/** Events are many, and are parsed on other threads. */
function contextIn({ number, text }: Line): ContextLine | undefined {
  if (!/"type"\s*:\s*"cloister\.(checkpoint|policy)"/.test(text)) return undefined;
  return read(contextLineSchema, readJson(text, `export's line ${number}`), `export's line ${number}`);
}

function treeOf(size: number, frontier: string[]): Frontier {
  if (frontier.length !== cover(0, size).length)
    throw new ProofError("The export's frontier does not fit its first position.");
  return { size, roots: frontier.map((hash) => decodeBase64(hash, "a hash in the frontier", 32)) };
}
