import { hash } from "node:crypto";
import type { Entry } from "../../../cells/proof/bundle.ts";
import type { Receipt } from "../../../cells/proof/receipt.ts";
import { committedText } from "../../../cells/session/commitment.ts";
import { readMessages } from "../sessions/messages.ts";
import type { Database } from "../tables.ts";
import type { StoredLeaf } from "./bundles.ts";

/** A receipt's salts, and what the session still holds of the content that they were taken with. */
export async function disclosureOf(
  db: Database,
  { salts, turn, statement }: StoredLeaf,
  readable: string[],
): Promise<Entry["disclosure"]> {
  if (!salts) return undefined;
  const [input = "", output] = salts.split(" ");
  const { id: session = "", message: from = 0 } = turn.session ?? {};
  const [question, answer] = turn.session
    ? (await readMessages(db, { session, from, to: from + 2 })).map((each) =>
        readable.includes(each.id) ? each : undefined,
      )
    : [];
  const { subject }: Receipt = JSON.parse(statement);
  const shown = (
    name: string,
    salt: string,
    parts: Parameters<typeof committedText>[0] | undefined,
  ): { salt: string; text?: string } => {
    const digest = subject.find((each) => each.name === name)?.digest.sha256;
    // An answer may have grown since this receipt.
    for (let count = parts?.length ?? 0; parts && count > 0; count--) {
      const text = committedText(parts.slice(0, count));
      if (hash("sha256", salt + text) === digest) return { salt, text };
    }
    return { salt };
  };
  return {
    input: shown("input", input, question?.parts),
    output: output === undefined ? undefined : shown("output", output, answer?.parts),
  };
}
