import { clears } from "../policy/labels.ts";
import { ProofError } from "./proof-error.ts";
import type { Receipt } from "./receipt.ts";
import { cellOfReceipt } from "./receipt-id.ts";

export type Link = { turn: Receipt["predicate"]; hash: string; index: number };

/** The receipt in another cell's log that this turn says it follows. Only the cell's word stands for that. */
export function movedFrom({ session, cell }: Link["turn"]): string | undefined {
  const id = session?.previous ? session.previousId : undefined;
  return id && !["", cell].includes(cellOfReceipt(id)) ? id : undefined;
}

/** The receipts are one session's from its first on, or its first since it moved to this cell, with none left out, and neither its label nor its taint was ever dropped. */
export function checkChain(links: Link[]): void {
  let [label, tainted]: [string | undefined, boolean] = [undefined, false];
  for (const [at, { turn, index }] of links.entries()) {
    const before = links[at - 1];
    const first = (links[0] as Link).turn;
    if (!turn.session || turn.session.id !== first.session?.id || turn.principal !== first.principal)
      throw new ProofError("The receipts are not all of one session.");
    const { previous } = turn.session;
    const moved = !before && movedFrom(turn);
    if ((!moved && previous !== (before?.hash ?? null)) || index <= (before?.index ?? -1))
      throw new ProofError("The session's chain is broken: a receipt is missing, or out of order.");
    for (const { facts, kind } of turn.decisions) {
      if (label && kind !== "admission" && facts.labels.includes(label) && !clears(facts.labels, facts.label, label))
        throw new ProofError("A turn was taken under a lower label than its session had reached.");
    }
    if (tainted && turn.decisions.length > 0 && !turn.taints?.some(({ after }) => !after))
      throw new ProofError("A turn forgot that its session was tainted.");
    // Any other may have been taken back, and left nothing in the session.
    if (turn.outcome !== "completed" && turn.outcome !== "waiting") continue;
    label = turn.labelSources.at(-1)?.label;
    tainted = turn.taints !== undefined;
  }
}
